//! Our convolution as a tract operator, and the rewrite that puts it in place of tract's own.

use tract_onnx::tract_core::{
    internal::*,
    ops::{
        cnn::{Conv, KernelFormat, PaddingSpec},
        nn::DataFormat,
    },
};

use super::{
    convolution::{Axis, Convolution, Description},
    kernel::Kernel,
};

/// Swaps each quantized convolution that we can run. Any other node stays with tract.
pub fn rewrite(model: &mut TypedModel, kernel: Kernel) -> TractResult<()> {
    model.prop_consts()?;
    let rule = move |(): &(), model: &TypedModel, node: &TypedNode, _: &str, conv: &Conv| {
        swap(kernel, model, node, conv)
    };
    Rewriter::default().with_rule_for("int8-convolution", rule).rewrite(&(), model)
}

/// Takes and gives batch × height × width × channels.
#[derive(Clone, Debug, PartialEq)]
pub struct Int8Convolution(Arc<Convolution>);

// The scales are checked to be finite, so equality is reflexive.
impl Eq for Int8Convolution {}

impl Op for Int8Convolution {
    fn name(&self) -> StaticName {
        "Int8Convolution".into()
    }

    op_as_typed_op!();
}

impl EvalOp for Int8Convolution {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let &[batch, height, width, channels] = inputs[0].shape() else { bail!("expected four axes") };
        let shape = [batch, self.0.rows.outputs(height), self.0.columns.outputs(width), self.0.filter_count];
        ensure!(
            inputs[0].len() > 0 && !shape.contains(&0),
            "the input is smaller than the convolution's kernel"
        );
        let mut output = Tensor::zero::<u8>(&shape)?;
        let pictures = inputs[0].as_bytes().chunks(height * width * channels);
        for (input, output) in pictures.zip(output.as_bytes_mut().chunks_mut(shape[1..].iter().product())) {
            self.0.run(input, width, output);
        }
        Ok(tvec!(output.into()))
    }
}

impl TypedOp for Int8Convolution {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        let shape = &inputs[0].shape;
        let outputs = |axis: Axis, size: &TDim| {
            let padding = PaddingSpec::Explicit(tvec!(axis.padding.0), tvec!(axis.padding.1));
            padding.compute_one(0, size, axis.kernel, axis.dilation, axis.stride).convoluted
        };
        let (height, width) = (outputs(self.0.rows, &shape[1]), outputs(self.0.columns, &shape[2]));
        Ok(tvec!(u8::fact([shape[0].clone(), height, width, self.0.filter_count.into()])))
    }

    as_op!();
}

fn swap(
    kernel: Kernel,
    model: &TypedModel,
    node: &TypedNode,
    conv: &Conv,
) -> TractResult<Option<TypedModelPatch>> {
    let (name, facts) = (&node.name, model.node_input_facts(node.id)?);
    let Some(description) = describe(conv, &facts) else { return Ok(None) };
    let operator = Int8Convolution(Arc::new(Convolution::new(&description, kernel)));

    // Between two of our operators the moves cancel. With one channel, no byte needs to move at all.
    let to_last = if description.channels == 1 {
        vec![AxisOp::Rm(1), AxisOp::Add(3)]
    } else {
        vec![AxisOp::Move(1, 3)]
    };
    let mut patch = TypedModelPatch::default();
    let mut wire = patch.taps(model, &node.inputs[..1])?;
    for (index, change) in to_last.into_iter().enumerate() {
        wire = patch.wire_node(format!("{name}.channels-last-{index}"), change, &wire)?;
    }
    wire = patch.wire_node(name, operator, &wire)?;
    wire = patch.wire_node(format!("{name}.channels-first"), AxisOp::Move(3, 1), &wire)?;
    patch.shunt_outside(model, node.id.into(), wire[0])?;
    Ok(Some(patch))
}

/// `None` unless it is an ungrouped 2-D convolution from u8 to u8, with constant, symmetric i8 weights.
fn describe<'a>(conv: &Conv, facts: &[&'a TypedFact]) -> Option<Description<'a>> {
    let &[
        input,
        weights,
        bias,
        input_zero,
        input_scale,
        weight_zero,
        weight_scale,
        output_zero,
        output_scale,
    ] = facts
    else {
        return None;
    };
    let spec = &conv.pool_spec;
    let ours = conv.q_params == Some(DatumType::U8)
        && input.datum_type == DatumType::U8
        && (conv.group, conv.kernel_fmt, spec.data_format, spec.rank())
            == (1, KernelFormat::OIHW, DataFormat::NCHW, 2)
        && constant::<i32>(weight_zero)?.iter().all(|&zero| zero == 0);
    if !ours {
        return None;
    }
    let axis = |index: usize| {
        let (kernel, stride, dilation) = (spec.kernel_shape[index], spec.stride(index), spec.dilation(index));
        let padding = match (&spec.padding, input.shape[2 + index].to_usize()) {
            (PaddingSpec::Valid, _) => (0, 0),
            (
                PaddingSpec::Explicit(before, after) | PaddingSpec::ExplicitOnnxPool(before, after, false),
                _,
            ) => (before[index], after[index]),
            (same @ (PaddingSpec::SameUpper | PaddingSpec::SameLower), Ok(size)) => {
                let computed = same.compute_one(index, &size, kernel, dilation, stride);
                (computed.pad_before, computed.pad_after)
            }
            _ => return None,
        };
        Some(Axis { kernel, stride, dilation, padding })
    };
    let (input_scale, output_scale): (f32, f32) = (scalar(input_scale)?, scalar(output_scale)?);
    let scales: Vec<f32> = per_filter::<f32>(weight_scale, conv)?
        .iter()
        .map(|scale| input_scale * scale / output_scale)
        .collect();
    scales.iter().all(|scale| scale.is_finite()).then_some(())?;
    Some(Description {
        rows: axis(0)?,
        columns: axis(1)?,
        channels: spec.input_channels,
        weights: constant(weights)?,
        bias: per_filter(bias, conv)?,
        scales,
        input_zero_point: scalar::<i32>(input_zero)?.try_into().ok()?,
        output_zero_point: scalar::<i32>(output_zero)?.try_into().ok()?,
    })
}

fn constant<T: Datum>(fact: &TypedFact) -> Option<&[T]> {
    fact.konst.as_ref()?.try_as_plain_ram().ok()?.as_slice().ok()
}

fn scalar<T: Datum + Copy>(fact: &TypedFact) -> Option<T> {
    if let &[value] = constant(fact)? { Some(value) } else { None }
}

fn per_filter<T: Datum + Copy>(fact: &TypedFact, conv: &Conv) -> Option<Vec<T>> {
    match constant(fact)? {
        &[shared] => Some(vec![shared; conv.output_channels()]),
        each => (each.len() == conv.output_channels()).then(|| each.to_vec()),
    }
}
