//! Simulated cameras over a simulated bed: tilted pinholes with Brown's distortion, which is not the model that is fitted.

use std::f32::consts::FRAC_PI_2;

use image::{Luma, imageops::interpolate_bilinear};
use layerguard::{
    calibration::sheet,
    camera::Frame,
    sim::{Build, Mount, Story},
};
use nalgebra::{Rotation3, Vector3};

/// Its pictures are square on, and show the machine around the plate.
pub fn overhead(story: Story) -> impl Iterator<Item = Build> {
    (1..).map(move |seed| Build::new(seed, story, 60)).filter(|build| build.mount == Mount::BesideRecoater)
}

/// Millimetres from the plate's back left corner, to the pixels of an overhead picture.
pub fn overhead_pixel(build: &Build) -> impl Fn((f32, f32)) -> (f32, f32) + use<> {
    let ((left, top), pixel_mm) = (build.bed_corners()[0], build.pixel_mm);
    move |(x, y)| (left + x / pixel_mm, top + y / pixel_mm)
}

#[derive(Clone, Copy)]
pub struct Mounted {
    pub size: (u32, u32),
    pub aim_mm: (f32, f32),
    pub tilt_degrees: (f32, f32),
    /// In quarter turns.
    pub roll: f32,
}

pub const SINGLE: Mounted =
    Mounted { size: (1400, 1200), aim_mm: (125.0, 130.0), tilt_degrees: (20.0, 4.0), roll: 0.02 };
pub const PAIR: [Mounted; 2] = [
    Mounted { size: (840, 1200), aim_mm: (58.0, 128.0), tilt_degrees: (18.0, -7.0), roll: 0.02 },
    Mounted { size: (880, 1160), aim_mm: (190.0, 122.0), tilt_degrees: (14.0, 9.0), roll: -0.03 },
];

impl Mounted {
    const DISTANCE_MM: f32 = 330.0;
    const FOCAL_PIXELS: f32 = 1350.0;

    /// Where each pixel looks, in millimetres from the plate's back left corner.
    pub fn rays(self) -> impl Fn((f32, f32)) -> (f32, f32) {
        let turn = Rotation3::from_euler_angles(
            self.tilt_degrees.0.to_radians(),
            self.tilt_degrees.1.to_radians(),
            0.0,
        ) * Rotation3::from_euler_angles(0.0, 0.0, self.roll * FRAC_PI_2);
        let eye = Vector3::new(self.aim_mm.0, self.aim_mm.1, 0.0) - turn * Vector3::z() * Self::DISTANCE_MM;
        move |(x, y)| {
            let x = (x - self.size.0 as f32 / 2.0 - 14.0) / Self::FOCAL_PIXELS;
            let y = (y - self.size.1 as f32 / 2.0 + 9.0) / Self::FOCAL_PIXELS;
            let square = x * x + y * y;
            let spread = 1.0 + 0.22 * square + 0.09 * square * square;
            let ray = turn
                * Vector3::new(x * spread + 0.004 * x * y, y * spread + 0.002 * (square + 2.0 * y * y), 1.0);
            let hit = eye - ray * (eye.z / ray.z);
            (hit.x, hit.y)
        }
    }

    fn render(self, grey: impl Fn((f32, f32)) -> f32) -> Frame {
        let rays = self.rays();
        Frame::from_fn(self.size.0, self.size.1, |x, y| {
            Luma([grey(rays((x as f32 + 0.5, y as f32 + 0.5))) as u8])
        })
    }

    pub fn photograph(self, build: &Build, overhead: &Frame) -> Frame {
        let pixel = overhead_pixel(build);
        self.render(|point| {
            let (x, y) = pixel(point);
            interpolate_bilinear(overhead, x - 0.5, y - 0.5).map_or(12.0, |grey| grey[0].into())
        })
    }

    /// The printed sheet on the plate, lit from one side.
    pub fn grid(self) -> Frame {
        let dots: std::collections::HashMap<_, _> =
            sheet::dots((250.0, 250.0)).map(|((x, y), diameter)| ((x as i32, y as i32), diameter)).collect();
        self.render(|(x, y)| {
            let (x, y) = (x - 125.0, y - 125.0);
            let nearest = [x, y].map(|mm| (mm / sheet::PITCH_MM).round() * sheet::PITCH_MM);
            let diameter = dots.get(&(nearest[0] as i32, nearest[1] as i32)).copied().unwrap_or(-1.0);
            let ink = ((diameter / 2.0 - (x - nearest[0]).hypot(y - nearest[1])) / 0.4 + 0.5).clamp(0.0, 1.0);
            if x.abs().max(y.abs()) > 125.0 { 30.0 } else { (220.0 + 0.4 * x) * (1.0 - 0.85 * ink) }
        })
    }
}
