//! A part as the deformation net takes it.
//!
//! Stretching each part to fill the crop would let the net read a part's size from the width of its rim. So crops
//! keep the bed's scale: a small part lies in the middle of plain powder, and a large one takes several crops.

use image::{GrayImage, Luma};

use crate::{bed::light::POWDER, geometry::BedBox};

pub const WIDTH: u32 = 120;
pub const HEIGHT: u32 = 80;
/// So that a raised corner lies whole in at least one crop.
const LEAST_OVERLAP: f32 = 24.0;

/// The crops of a part that covers `areas`.
pub fn of(evened: &GrayImage, areas: &[BedBox], pixel_mm: f32) -> Vec<GrayImage> {
    let (right, bottom) = (evened.width() as f32 * pixel_mm, evened.height() as f32 * pixel_mm);
    let windows = windows(areas, BedBox { left: 0.0, top: 0.0, right, bottom }, pixel_mm);
    windows.into_iter().map(|window| cut(evened, areas, window, pixel_mm)).collect()
}

/// Where those crops lie on the `bed`.
pub fn windows(areas: &[BedBox], bed: BedBox, pixel_mm: f32) -> Vec<BedBox> {
    let whole = BedBox::holding(areas.iter().flat_map(BedBox::corners)).intersection(bed);
    let spans = |from: f32, to: f32, pixels: u32| {
        let (size, stride) = (pixels as f32 * pixel_mm, (pixels as f32 - LEAST_OVERLAP) * pixel_mm);
        let room = to - from - size;
        let steps = (room / stride).ceil() as u32;
        let start = move |step: u32| from + room * if steps == 0 { 0.5 } else { step as f32 / steps as f32 };
        (0..=steps).map(move |step| (start(step), start(step) + size))
    };
    spans(whole.top, whole.bottom, HEIGHT)
        .flat_map(|(top, bottom)| {
            spans(whole.left, whole.right, WIDTH).map(move |(left, right)| BedBox {
                left,
                top,
                right,
                bottom,
            })
        })
        .filter(|window| areas.iter().any(|area| area.overlaps(&bed) && area.overlaps(window)))
        .collect()
}

/// All but `areas` is painted as powder, so that a neighbour cannot sway the score.
pub fn cut(evened: &GrayImage, areas: &[BedBox], window: BedBox, pixel_mm: f32) -> GrayImage {
    let pixel = |mm: f32| (mm / pixel_mm).round() as i64;
    let (left, top) = (pixel(window.left), pixel(window.top));
    let mut crop = GrayImage::from_pixel(WIDTH, HEIGHT, Luma([POWDER]));
    for area in areas.iter().filter(|area| area.overlaps(&window)) {
        let span = |from: f32, to: f32, first: i64, size: u32, bed_size: u32| {
            pixel(from).max(first).max(0)..pixel(to).min(first + i64::from(size)).min(bed_size.into())
        };
        for y in span(area.top, area.bottom, top, HEIGHT, evened.height()) {
            for x in span(area.left, area.right, left, WIDTH, evened.width()) {
                crop[((x - left) as u32, (y - top) as u32)] = evened[(x as u32, y as u32)];
            }
        }
    }
    crop
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pixel_of_a_box_is_in_some_crop_and_no_other_is() {
        let mut evened = GrayImage::from_pixel(400, 400, Luma([0]));
        for (width, height) in [(1, 1), (30, 300), (120, 80), (121, 81), (390, 7)] {
            let area = BedBox { left: 5.0, top: 9.0, right: 5.0 + width as f32, bottom: 9.0 + height as f32 };
            for corner in [(5, 9), (4 + width, 8 + height), (5 + width, 9)] {
                evened[corner] = Luma([255]);
                let shown = of(&evened, &[area], 1.0).iter().any(|crop| crop.contains(&255));
                assert_eq!(shown, corner.0 < 5 + width, "{width}x{height}, {corner:?}");
                evened[corner] = Luma([0]);
            }
        }
        assert!(of(&evened, &[BedBox::around((500.0, 20.0), 9.0)], 1.0).is_empty());
    }
}
