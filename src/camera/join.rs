//! One or two cameras' shares as one picture, turned so that the machine's front is at the bottom.

use image::{GenericImageView, imageops};
use serde::{Deserialize, Serialize};

use super::Frame;
use crate::{bed::resize, geometry::FrameBox, statistics::median};

/// The strip on each side of the seam that shows how bright the powder is there.
const SEAM_PIXELS: u32 = 16;
/// More than this between two cameras is a fault of one, and must not be evened away.
const MOST_GAIN: f32 = 1.5;

/// Where the second camera's share lies in the picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Join {
    #[default]
    Right,
    Below,
}

/// The side of the cameras' picture at which the technician stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Front {
    #[default]
    Bottom,
    Top,
    Left,
    Right,
}

impl Front {
    /// By how many corners, clockwise, the plate's back left lies from the picture's top left.
    pub fn quarter_turns(self) -> usize {
        match self {
            Self::Bottom => 0,
            Self::Left => 1,
            Self::Top => 2,
            Self::Right => 3,
        }
    }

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
    /// Where pictures of these sizes lie in the frame that `abut` makes of them.
    pub fn shares(self, sizes: impl IntoIterator<Item = (u32, u32)>) -> Vec<FrameBox> {
        let mut start = 0;
        let share = |(width, height): (u32, u32)| {
            let (x, y) = self.swap((start, 0));
            start += self.swap((width, height)).0;
            FrameBox { x, y, width, height }
        };
        sizes.into_iter().map(share).collect()
    }

    /// Side by side and unchanged, for a calibration to join.
    pub fn abut(self, first: &Frame, second: &Frame) -> Frame {
        let share = self.shares([first.dimensions(), second.dimensions()])[1];
        let width = first.width().max(share.x + share.width);
        let mut frame = Frame::new(width, first.height().max(share.y + share.height));
        for (picture, x, y) in [(first, 0, 0), (second, share.x, share.y)] {
            let rows = frame.chunks_mut(width as usize).skip(y as usize);
            for (row, own) in rows.zip(picture.chunks(picture.width() as usize)) {
                row[x as usize..][..own.len()].copy_from_slice(own);
            }
        }
        frame
    }

    /// The second share is scaled to the first's length along the seam, and to its brightness there: a step
    /// in brightness would look like a short feed's front.
    pub fn join(self, first: &Frame, mut second: Frame) -> Frame {
        let ((_, along), (second_across, second_along)) =
            (self.swap(first.dimensions()), self.swap(second.dimensions()));
        let second_across = second_across * along / second_along;
        if second_along != along {
            second = resize(&second, None, self.swap((second_across, along)));
        }
        let gain = self.seam_gain(first, &second);
        let scaled: [u8; 256] =
            std::array::from_fn(|grey| if grey == 255 { 255 } else { (grey as f32 * gain).round() as u8 });
        second.iter_mut().for_each(|grey| *grey = scaled[usize::from(*grey)]);

        self.abut(first, &second)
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
        let gain = median(starts.map(|at| level(first, across - SEAM_PIXELS, at) / level(second, 0, at)));
        if (1.0 / MOST_GAIN..=MOST_GAIN).contains(&gain) { gain } else { 1.0 }
    }
}
