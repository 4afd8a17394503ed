//! Puts our operator in place of tract's own. Any node that it cannot run stays with tract.

use tract_onnx::tract_core::{
    internal::*,
    ops::{
        array::TypedConcat,
        cnn::{Conv, KernelFormat, MaxPool, PaddingSpec},
        nn::{
            DataFormat,
            resize::{CoordTransformer, Interpolator},
        },
    },
};
use tract_onnx_opl::resize::{CoordTransform, Nearest, Resize};

use super::{
    convolution::{Axis, Convolution, Description},
    kernel::Kernel,
    operator::Int8,
};

pub fn rewrite(model: &mut TypedModel, kernel: Kernel) -> TractResult<()> {
    model.prop_consts()?;
    Rewriter::default()
        .with_rule_for("int8-convolution", move |(), model, node, _, conv: &Conv| {
            let description = describe(conv, &model.node_input_facts(node.id)?);
            swap(
                model,
                node,
                description.map(|each| Int8::Convolution(Convolution::new(&each, kernel).into(), 1)),
            )
        })
        .with_rule_for("int8-pool", |(), model, node, _, pool: &MaxPool| swap(model, node, as_pool(pool)))
        .with_rule_for("int8-upsample", |(), model, node, _, resize: &Resize| {
            swap(model, node, as_upsample(resize, &model.node_input_facts(node.id)?))
        })
        .with_rule_for("int8-concat", |(), model, node, _, concat: &TypedConcat| {
            swap(model, node, (concat.axis == 1).then_some(Int8::Concat))
        })
        .rewrite(&(), model)
}

fn swap(
    model: &TypedModel,
    node: &TypedNode,
    operator: Option<Int8>,
) -> TractResult<Option<TypedModelPatch>> {
    let (name, first) = (&node.name, model.outlet_fact(node.inputs[0])?);
    let Some(operator) = operator.filter(|_| first.datum_type == DatumType::U8 && first.rank() == 4) else {
        return Ok(None);
    };
    let pictures = if operator == Int8::Concat { &node.inputs[..] } else { &node.inputs[..1] };
    let mut patch = TypedModelPatch::default();
    let mut wires = tvec!();
    for (input, &picture) in pictures.iter().enumerate() {
        // Between two of our operators the moves cancel. With one channel, no byte needs to move at all.
        let to_last = if model.outlet_fact(picture)?.shape[1] == 1.into() {
            vec![AxisOp::Rm(1), AxisOp::Add(3)]
        } else {
            vec![AxisOp::Move(1, 3)]
        };
        let mut wire = patch.taps(model, &[picture])?;
        for (index, change) in to_last.into_iter().enumerate() {
            wire = patch.wire_node(format!("{name}.channels-last-{input}-{index}"), change, &wire)?;
        }
        wires.push(wire[0]);
    }
    wires = patch.wire_node(name, operator, &wires)?;
    wires = patch.wire_node(format!("{name}.channels-first"), AxisOp::Move(3, 1), &wires)?;
    patch.shunt_outside(model, node.id.into(), wires[0])?;
    Ok(Some(patch))
}

/// Squares that lie side by side, with the output's size rounded up.
fn as_pool(MaxPool { pool_spec: spec, with_index_outputs }: &MaxPool) -> Option<Int8> {
    let size = *spec.kernel_shape.first()?;
    let ours = with_index_outputs.is_none()
        && spec.data_format == DataFormat::NCHW
        && spec.padding == PaddingSpec::ExplicitOnnxPool(tvec!(0, 0), tvec!(0, 0), true)
        && (0..2)
            .all(|axis| (spec.kernel_shape[axis], spec.stride(axis), spec.dilation(axis)) == (size, size, 1));
    ours.then_some(Int8::Pool(size))
}

/// Each pixel repeated a whole number of times.
fn as_upsample(resize: &Resize, facts: &[&TypedFact]) -> Option<Int8> {
    let &[1.0, 1.0, down, across] = constant::<f32>(facts[resize.optional_scales_input?])? else {
        return None;
    };
    let ours = resize.axes.is_none()
        && resize.coord_transformer == CoordTransform::Plain(CoordTransformer::Asymmetric)
        && (&resize.interpolator, &resize.nearest) == (&Interpolator::Nearest, &Nearest::Floor)
        && down == across
        && down >= 1.0
        && down.fract() == 0.0;
    ours.then_some(Int8::Upsample(down as usize))
}

/// `None` unless it is an ungrouped 2-D convolution from u8 to u8, with constant, symmetric i8 weights.
pub(super) fn describe<'a>(conv: &Conv, facts: &[&'a TypedFact]) -> Option<Description<'a>> {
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
