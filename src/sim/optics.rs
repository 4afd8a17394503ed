//! The lamp, the lens and the sensor: from a painted canvas to a frame.

use image::{GrayImage, ImageBuffer, Luma};
use imageproc::{
    filter::separable_filter_equal,
    geometric_transformations::{Border, Interpolation, Projection, warp},
};

use super::{
    canvas::Canvas,
    dice::{Dice, Texture},
};
use crate::{camera::Frame, geometry::corners};

#[derive(Clone, Copy, Debug)]
pub struct Optics {
    /// The grey level of powder in the middle of the bed.
    level: f32,
    tilt: (f32, f32),
    vignette: f32,
    patches: Texture,
    /// How much the parked recoater shades the lamp on every other layer.
    alternation: f32,
    blur: f32,
    gamma: f32,
    /// In grey levels.
    noise: f32,
    /// How much narrower the far edge looks than the near one.
    pub keystone: f32,
}

impl Optics {
    pub fn random(dice: &mut Dice) -> Self {
        let level = dice.spread(45.0, 165.0);
        Self {
            level,
            tilt: (dice.between(-0.25, 0.25), dice.between(-0.3, 0.3)),
            vignette: dice.sometimes(0.8, 0.05, 0.4),
            patches: dice.texture(),
            alternation: dice.sometimes(0.6, 0.03, 0.2),
            blur: dice.between(0.03, 0.25),
            gamma: dice.spread(0.7, 1.3),
            noise: dice.spread(0.6, 2.4),
            keystone: 0.0,
        }
    }

    /// `parked` is 1 or -1, for the end of the bed at which the recoater waits.
    pub fn photograph(&self, canvas: &Canvas, parked: f32, dice: &mut Dice) -> Frame {
        let mut lit = canvas.clone();
        let (centre, half) = (canvas.bed.centre(), (canvas.bed.width() / 2.0, canvas.bed.height() / 2.0));
        lit.paint_all(|point, spot| {
            let (x, y) = ((point.0 - centre.0) / half.0, (point.1 - centre.1) / half.1);
            let lamp = self.tilt.0 * x + self.tilt.1 * y - self.vignette * (x * x + y * y)
                + 0.06 * self.patches.at(point, 110.0);
            let shaded = self.alternation * parked * (0.5 + 0.4 * x);
            spot.brightness =
                self.level * (self.gamma * spot.brightness.max(0.01).ln() + lamp - shaded).exp();
        });
        let sharp =
            ImageBuffer::<Luma<f32>, _>::from_fn(canvas.width as u32, canvas.height as u32, |x, y| {
                Luma([lit.spots[y as usize * canvas.width + x as usize].brightness])
            });
        let mut image = separable_filter_equal(&sharp, &[self.blur, 1.0 - 2.0 * self.blur, self.blur]);
        if let Some(projection) = self.projection(canvas) {
            image = warp(&image, projection, Interpolation::Bilinear, Border::Replicate);
        }
        Frame::from_fn(image.width(), image.height(), |x, y| {
            Luma([(image[(x, y)][0] + self.noise * dice.normal() + 0.5) as u8])
        })
    }

    /// For each pixel of the frame, 0 where there is surely or possibly no defect, else 1 + the kind's number.
    pub fn truth(&self, canvas: &Canvas) -> GrayImage {
        let flat = GrayImage::from_fn(canvas.width as u32, canvas.height as u32, |x, y| {
            let kind = canvas.spots[y as usize * canvas.width + x as usize].truth.answers.kind();
            Luma([kind.map_or(0, |kind| kind as u8 + 1)])
        });
        match self.projection(canvas) {
            Some(projection) => warp(&flat, projection, Interpolation::Nearest, Border::Constant(Luma([0]))),
            None => flat,
        }
    }

    pub fn in_frame(&self, canvas: &Canvas, (x, y): (f32, f32)) -> (f32, f32) {
        let flat = ((x - canvas.extent.left) / canvas.pixel_mm, (y - canvas.extent.top) / canvas.pixel_mm);
        self.projection(canvas).map_or(flat, |projection| projection * flat)
    }

    fn projection(&self, canvas: &Canvas) -> Option<Projection> {
        let (width, height) = (canvas.width as f32, canvas.height as f32);
        let pinch = self.keystone * width / 2.0;
        let seen = [(pinch, 0.0), (width - pinch, 0.0), (width, height), (0.0, height)];
        (self.keystone > 0.0)
            .then(|| Projection::from_control_points(corners(0.0, 0.0, width, height), seen))?
    }
}
