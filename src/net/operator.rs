//! Our int8 steps as one tract operator.

use rayon::prelude::*;
use tract_onnx::tract_core::{internal::*, ops::cnn::PaddingSpec};

use super::{
    convolution::{Axis, Convolution},
    rearrange,
};

/// Takes and gives u8, as batch × height × width × channels.
#[derive(Clone, Debug, PartialEq)]
pub enum Int8 {
    /// With the side of the squares that its output is pooled in.
    Convolution(Arc<Convolution>, usize),
    Pool(usize),
    Upsample(usize),
    Concat,
}

// A convolution's scales are checked to be finite, so equality is reflexive.
impl Eq for Int8 {}

impl Int8 {
    fn output_shape<D: DimLike>(&self, inputs: &[&[D]]) -> TractResult<[D; 4]> {
        let [batch, height, width, channels] = <&[D; 4]>::try_from(inputs[0])?.clone();
        Ok(match self {
            Self::Convolution(convolution, pool) => {
                let outputs = |axis: Axis, size: D| {
                    let padding = PaddingSpec::Explicit(tvec!(axis.padding.0), tvec!(axis.padding.1));
                    padding
                        .compute_one(0, &size, axis.kernel, axis.dilation, axis.stride)
                        .convoluted
                        .divceil(*pool)
                };
                let filters = convolution.filter_count.into();
                [batch, outputs(convolution.rows, height), outputs(convolution.columns, width), filters]
            }
            &Self::Pool(size) => [batch, height.divceil(size), width.divceil(size), channels],
            &Self::Upsample(factor) => [batch, height * factor, width * factor, channels],
            Self::Concat => [batch, height, width, inputs.iter().map(|shape| shape[3].clone()).sum()],
        })
    }
}

impl Op for Int8 {
    fn name(&self) -> StaticName {
        match self {
            Self::Convolution(..) => "Int8Convolution",
            Self::Pool(_) => "Int8Pool",
            Self::Upsample(_) => "Int8Upsample",
            Self::Concat => "Int8Concat",
        }
        .into()
    }

    op_as_typed_op!();
}

impl EvalOp for Int8 {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let shapes: TVec<&[usize]> = inputs.iter().map(|input| input.shape()).collect();
        let (shape, first) = (self.output_shape(&shapes)?, shapes[0]);
        let fits = match self {
            Self::Convolution(each, _) => each.rows.outputs(first[1]) * each.columns.outputs(first[2]) > 0,
            _ => true,
        };
        ensure!(fits && inputs.iter().all(|input| input.len() > 0), "the input is too small for this model");
        ensure!(
            shapes.iter().all(|shape| shape[..3] == first[..3]),
            "cannot join pictures of sizes {shapes:?}"
        );

        let mut output = Tensor::zero::<u8>(&shape)?;
        let inputs: TVec<&Tensor> = inputs.iter().map(|input| &**input).collect();
        output.as_bytes_mut().par_chunks_mut(shape[1..].iter().product()).enumerate().for_each(
            |(index, output)| {
                let pictures: TVec<(&[u8], usize)> = inputs
                    .iter()
                    .map(|input| {
                        (
                            &input.as_bytes()[index * input.len() / shape[0]..][..input.len() / shape[0]],
                            input.shape()[3],
                        )
                    })
                    .collect();
                let ((input, channels), width) = (pictures[0], first[2]);
                match self {
                    Self::Convolution(convolution, pool) => convolution.run(input, width, *pool, output),
                    &Self::Pool(size) => rearrange::pool(size, input, width, channels, output),
                    &Self::Upsample(factor) => rearrange::upsample(factor, input, width, channels, output),
                    Self::Concat => rearrange::concat(&pictures, output),
                }
            },
        );
        Ok(tvec!(output.into()))
    }
}

impl TypedOp for Int8 {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        let shapes: TVec<&[TDim]> = inputs.iter().map(|input| input.shape.dims()).collect();
        Ok(tvec!(u8::fact(self.output_shape(&shapes)?)))
    }

    /// A convolution that is only ever pooled does that itself, and never writes its whole output.
    fn declutter(&self, model: &TypedModel, node: &TypedNode) -> TractResult<Option<TypedModelPatch>> {
        let (&Self::Pool(size), Some(before)) = (self, model.linear_prec(node.id)?) else { return Ok(None) };
        let Some(Self::Convolution(convolution, 1)) = before.op_as() else { return Ok(None) };
        let fused = Self::Convolution(convolution.clone(), size);
        convolution
            .keeps_order()
            .then(|| TypedModelPatch::replace_single_op(model, node, &before.inputs, fused))
            .transpose()
    }

    as_op!();
}
