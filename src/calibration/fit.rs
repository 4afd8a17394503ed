//! The perspective and the lens that put the grid's dots where they are seen.

use anyhow::{Context, Result};
use nalgebra::{DMatrix, DVector, Matrix3, SVector, Vector2, Vector3};

use super::{dots::Lattice, sheet::PITCH_MM};
use crate::{
    bed::{Eye, Lens, Sightline},
    geometry::{BedBox, FrameBox},
    statistics::quantile,
};

const ROUNDS: usize = 20;
/// A lens that hardly bends says nothing of its centre, so a miss of one pixel holds it this near to the picture's.
const CENTRE_PIXELS: f64 = 20.0;

/// The plate's four corners, the lens's centre from the picture's, and how far the picture's corner bends; in pixels.
type Unknowns = SVector<f64, 11>;

pub struct Fit {
    pub line: Sightline,
    /// How far all but the worst twentieth of the dots lie from where the fit puts them.
    pub miss_mm: f32,
    pub dots: Vec<(f32, f32)>,
}

/// The lattice is in the pixels of the camera's own picture.
pub fn fit(lattice: &Lattice, share: FrameBox, plate: BedBox) -> Result<Fit> {
    let (centre, corner) = (plate.centre(), Vector2::new(share.x as f32, share.y as f32));
    let on_plate =
        |&(column, row): &(i32, i32)| (centre.0 + column as f32 * PITCH_MM, centre.1 + row as f32 * PITCH_MM);
    let pairs: Vec<_> = lattice.iter().map(|(index, pixel)| (on_plate(index), pixel + corner)).collect();

    let line = |unknowns: &Unknowns| {
        let (at, picture) = (|index: usize| unknowns[index] as f32, share.area());
        let radius = picture.width().hypot(picture.height()) / 2.0;
        let lens = Lens {
            centre: (picture.centre().0 + at(8), picture.centre().1 + at(9)),
            bend: at(10) / radius.powi(3),
        };
        Eye { share, area: plate, corners: [0, 2, 4, 6].map(|index| (at(index), at(index + 1))), lens }
            .solve()
    };
    let misses = |unknowns: &Unknowns| {
        let line = line(unknowns)?;
        let misses = pairs.iter().flat_map(|&(point, pixel)| {
            let (x, y) = line.to_frame(point);
            [x - pixel.x, y - pixel.y].map(f64::from)
        });
        Some(DVector::from_vec(misses.chain([8, 9].map(|index| unknowns[index] / CENTRE_PIXELS)).collect()))
    };
    // Gauss and Newton's method, with each slope taken over one pixel.
    let improve = |unknowns: Unknowns, _| {
        let now = misses(&unknowns)?;
        let slope = |index| Some(misses(&(unknowns + Unknowns::ith(index, 1.0)))? - &now);
        let slopes = DMatrix::from_columns(&(0..unknowns.len()).map(slope).collect::<Option<Vec<_>>>()?);
        Some(unknowns - slopes.tr_mul(&slopes).cholesky()?.solve(&slopes.tr_mul(&now)))
    };
    let line = square_on(&pairs, plate)
        .and_then(|start| line(&(0..ROUNDS).try_fold(start, improve)?))
        .context("the grid's dots fit no camera: lay the sheet flat, and take the picture again")?;
    let miss_mm = pairs.iter().map(|&((x, y), pixel)| {
        let seen = line.to_bed((pixel.x, pixel.y));
        (seen.0 - x).hypot(seen.1 - y)
    });
    Ok(Fit { miss_mm: quantile(miss_mm, 0.95), line, dots: pairs.iter().map(|pair| pair.0).collect() })
}

/// The best fit with neither perspective nor bend.
fn square_on(pairs: &[((f32, f32), Vector2<f32>)], plate: BedBox) -> Option<Unknowns> {
    let terms = |(x, y): (f32, f32)| Vector3::new(x, y, 1.0).cast::<f64>();
    let normal: Matrix3<f64> = pairs.iter().map(|&(point, _)| terms(point) * terms(point).transpose()).sum();
    let sums: nalgebra::Matrix3x2<f64> =
        pairs.iter().map(|&(point, pixel)| terms(point) * pixel.cast().transpose()).sum();
    let affine = normal.cholesky()?.solve(&sums);
    let corners = plate.corners().map(|corner| affine.tr_mul(&terms(corner)));
    Some(Unknowns::from_iterator(corners.iter().flatten().copied().chain([0.0; 3])))
}
