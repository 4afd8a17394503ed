//! The pictures on a report's first screen: the whole bed, and the place from close by, then and earlier.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use image::GrayImage;
use serde::Serialize;

use super::{story::Story, verdict::Headline};
use crate::{
    bed::resize,
    camera::file::{encode_jpeg, read_frame},
    geometry::BedBox,
    inspect::overlay::brightening,
};

const BED_PIXELS: f32 = 720.0;
const CLOSE_PIXELS: f32 = 320.0;
const CLOSE_MM: f32 = 36.0;
const QUALITY: u8 = 80;

#[derive(Serialize)]
pub struct Photo {
    layer: u32,
    part: Option<u32>,
    uri: String,
    /// What it shows of the plate; `None` if it is the camera's whole view.
    area: Option<BedBox>,
}

pub fn uri(jpeg: &[u8]) -> String {
    format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(jpeg))
}

/// The whole bed first.
pub fn photos(story: &Story, headline: &Headline) -> Vec<Photo> {
    let Some(row) = headline.row else { return Vec::new() };
    let mut photos = Vec::from_iter(photo(story, row, None));
    let Some((place, since)) =
        headline.about.as_ref().and_then(|reason| Some((reason.place?, reason.since?)))
    else {
        return photos;
    };
    // Where it began, by a full frame if one is near.
    let began = story.rows[..row].iter().rposition(|row| row.layer.number <= since);
    let began = began.map(|began| {
        story
            .frames
            .range(began..row)
            .map(|(&row, _)| row)
            .next()
            .filter(|kept| kept - began <= 10)
            .unwrap_or(began)
    });
    let tear = story.tear_after(Some(row)).filter(|_| headline.sequel.is_some());
    let own = began
        .into_iter()
        .chain([row])
        .map(|row| (row, place, headline.about.as_ref().and_then(|reason| reason.part)));
    let close = own.chain(tear.map(|(part, tear)| (tear.row, tear.place, Some(part))));
    let close =
        close.filter_map(|(row, place, part)| Some(Photo { part, ..photo(story, row, Some(place))? }));
    photos.extend(close.filter(|photo| photo.area.is_some()));
    photos
}

fn photo(story: &Story, row: usize, place: Option<BedBox>) -> Option<Photo> {
    let (bed, plate) = bed(story, row)?;
    let whole = plate.unwrap_or(BedBox::holding([(0.0, 0.0), (bed.width() as f32, bed.height() as f32)]));
    let (area, pixels) = match place {
        Some(place) => {
            let half = ((0.8 * place.width().max(place.height())).max(CLOSE_MM / 2.0))
                .min(whole.right.min(whole.bottom) / 2.0);
            let (x, y) = place.centre();
            (
                BedBox::around(
                    (x.min(whole.right - half).max(half), y.min(whole.bottom - half).max(half)),
                    half,
                ),
                CLOSE_PIXELS,
            )
        }
        None => (whole, BED_PIXELS),
    };
    let (across, down) = (bed.width() as f32, bed.height() as f32);
    let crop = BedBox::holding(
        area.corners()
            .map(|(x, y)| ((x / whole.right).min(1.0) * across, (y / whole.bottom).min(1.0) * down)),
    );
    let side = |mm: f32| ((pixels * mm / area.width().max(area.height())) as u32).max(1);
    let shown = resize(&bed, Some(crop), (side(area.width()), side(area.height())));
    Some(Photo {
        layer: story.rows[row].layer.number,
        part: None,
        uri: uri(&encode_jpeg(&shown, QUALITY)),
        area: plate.map(|_| area),
    })
}

/// From the full frame if there is one, else from the thumbnail; with the plate that it shows.
fn bed(story: &Story, row: usize) -> Option<(GrayImage, Option<BedBox>)> {
    let full = || {
        let (file, mapping) = story.frames.get(&row)?;
        let frame = read_frame(&story.build.frames().join(Path::new(file).file_name()?)).ok()?;
        let mapping = mapping.filter(|mapping| mapping.frame_size == frame.dimensions());
        let mut bed = match mapping {
            Some(mapping) => mapping.rectify_at(&frame, mapping.frame_pixel_mm().min(mapping.bed_pixel_mm())),
            None => frame,
        };
        let gain = brightening(&bed);
        bed.iter_mut().for_each(|grey| *grey = (f32::from(*grey) * gain) as u8);
        Some((bed, mapping.map(|mapping| mapping.layout.extent())))
    };
    full().or_else(|| {
        let layer = &story.rows[row].layer;
        let small = image::load_from_memory(&story.build.thumbnail(layer.thumbnail?)?).ok()?;
        Some((small.into_luma8(), layer.plate.filter(|_| layer.was_judged())))
    })
}
