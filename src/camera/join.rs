//! One or two cameras' shares as one picture, turned so that the machine's front is at the bottom.

use image::{GenericImageView, imageops};
use serde::Deserialize;

use super::Frame;
use crate::bed::resize;

/// The strip on each side of the seam that shows how bright the powder is there.
const SEAM_PIXELS: u32 = 16;
/// More than this between two cameras is a fault of one, and must not be evened away.
const MOST_GAIN: f32 = 1.5;

/// Where the second camera's share lies in the picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Join {
    #[default]
    Right,
    Below,
}

/// The side of the cameras' picture at which the technician stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Front {
    #[default]
    Bottom,
    Top,
    Left,
    Right,
}

impl Front {
    pub fn turn_down(self, frame: Frame) -> Frame {
        match self {
            Self::Bottom => frame,
            Self::Top => imageops::rotate180(&frame),
            Self::Left => imageops::rotate270(&frame),
            Self::Right => imageops::rotate90(&frame),
        }
    }
}

impl Join {
    /// The second share is scaled to the first's length along the seam, and to its brightness there: a step
    /// in brightness would look like a short feed's front.
    pub fn join(self, first: &Frame, mut second: Frame) -> Frame {
        let ((across, along), (second_across, second_along)) =
            (self.swap(first.dimensions()), self.swap(second.dimensions()));
        let second_across = second_across * along / second_along;
        if second_along != along {
            second = resize(&second, None, self.swap((second_across, along)));
        }
        let gain = self.seam_gain(first, &second);
        let scaled: [u8; 256] =
            std::array::from_fn(|grey| if grey == 255 { 255 } else { (grey as f32 * gain).round() as u8 });
        second.iter_mut().for_each(|grey| *grey = scaled[usize::from(*grey)]);

        let pixels = match self {
            Self::Right => {
                let rows = first.chunks(across as usize).zip(second.chunks(second_across as usize));
                rows.flat_map(<[&[u8]; 2]>::from).collect::<Vec<_>>().concat()
            }
            Self::Below => [first.as_raw().as_slice(), &second].concat(),
        };
        let (width, height) = self.swap((across + second_across, along));
        Frame::from_raw(width, height, pixels).expect("both shares were copied whole")
    }

    /// Between x and y, and across and along the seam.
    fn swap(self, (a, b): (u32, u32)) -> (u32, u32) {
        if self == Self::Right { (a, b) } else { (b, a) }
    }

    fn seam_gain(self, first: &Frame, second: &Frame) -> f32 {
        let (across, along) = self.swap(first.dimensions());
        let level = |frame: &Frame, across: u32, along: u32| {
            let (x, y) = self.swap((across, along));
            frame
                .view(x, y, SEAM_PIXELS, SEAM_PIXELS)
                .pixels()
                .map(|(.., grey)| f32::from(grey[0]))
                .sum::<f32>()
                + 1.0
        };
        let starts = (0..along / SEAM_PIXELS).map(|step| step * SEAM_PIXELS);
        let mut gains: Vec<f32> =
            starts.map(|at| level(first, across - SEAM_PIXELS, at) / level(second, 0, at)).collect();
        let middle = gains.len() / 2;
        let gain = *gains.select_nth_unstable_by(middle, f32::total_cmp).1;
        if (1.0 / MOST_GAIN..=MOST_GAIN).contains(&gain) { gain } else { 1.0 }
    }
}
