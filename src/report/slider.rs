//! The layer slider's data: every layer's findings, and as many of their pictures as the page has room for.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    pictures::uri,
    story::{Row, Story, time},
};
use crate::{
    geometry::BedBox,
    inspect::{Kind, overlay::colour},
    policy::State,
};

/// For the pictures and the first 5,000 layers' findings together.
const BYTES: usize = 7_500_000;
const LEAST_PICTURE_BYTES: usize = 2_000_000;
const MOST_DEFECTS: usize = 12;
const AROUND_A_STOP: usize = 15;

/// Left, top, width and height in whole millimetres.
type Outline = [u16; 4];

#[derive(Serialize)]
struct Slide(u32, State, String, String, usize, Vec<(u8, u32, Outline)>, Option<Outline>);

#[derive(Serialize)]
struct Picture {
    uri: String,
    is_of_bed: bool,
    parts: Vec<(u32, Outline)>,
}

#[derive(Serialize)]
pub struct KindKey {
    name: String,
    colour: String,
}

pub fn kinds() -> [KindKey; 6] {
    use embedded_graphics::pixelcolor::IntoStorage;
    Kind::ALL.map(|kind| KindKey {
        name: kind.to_string(),
        colour: format!("#{:06x}", colour(kind).into_storage()),
    })
}

fn outline(place: BedBox) -> Outline {
    [place.left, place.top, place.width(), place.height()].map(|mm| mm.round() as u16)
}

/// JSON that is safe inside a script element, and how many pictures it has.
pub fn data(story: &Story, shown: Option<usize>) -> serde_json::Result<(String, usize)> {
    let slide = |Row { layer, utc, mode, .. }: &Row| {
        let defects = layer
            .defects
            .iter()
            .take(MOST_DEFECTS)
            .map(|defect| (defect.kind as u8, defect.area_mm2.round() as u32, outline(defect.place)));
        let unseen = layer.unseen.as_ref().and_then(|(_, place)| place.or(layer.plate)).map(outline);
        let when = mode.map(|mode| format!("{}, {}", time(*utc), mode.name())).unwrap_or_default();
        Slide(
            layer.number,
            layer.state,
            layer.reason.on(layer.plate).to_string(),
            when,
            layer.defects.len(),
            defects.collect(),
            unseen,
        )
    };
    let slides = serde_json::to_string(&story.rows.iter().map(slide).collect::<Vec<_>>())?;
    let pictures = pictures(story, shown, BYTES.saturating_sub(slides.len()).max(LEAST_PICTURE_BYTES))?;
    let json = format!(
        r#"{{"slides":{slides},"kinds":{},"pictures":{}}}"#,
        serde_json::to_string(&kinds())?,
        serde_json::to_string(&pictures)?
    );
    Ok((json.replace('<', r"\u003c"), pictures.len()))
}

/// Up to half of the room goes to the layers that matter most, and the rest is spread evenly.
fn pictures(
    story: &Story,
    shown: Option<usize>,
    room: usize,
) -> serde_json::Result<BTreeMap<usize, Picture>> {
    let count = story.rows.len();
    let stops = || shown.into_iter().chain(story.stops.iter().filter_map(|stop| stop.row));
    let around = stops().flat_map(|row| row.saturating_sub(AROUND_A_STOP)..(row + AROUND_A_STOP).min(count));
    let mut changes: Vec<usize> =
        (1..count).filter(|&row| story.rows[row].layer.state != story.rows[row - 1].layer.state).collect();
    changes.sort_by_key(|row| row.reverse_bits());
    let mut evenly: Vec<usize> = (0..count).collect();
    evenly.sort_by_key(|row| row.reverse_bits());

    let (mut pictures, mut used) = (BTreeMap::new(), 0);
    for (rows, room) in [(stops().chain(around).chain(changes).collect(), room / 2), (evenly, room)] {
        for row in rows {
            let Row { layer, parts, .. } = &story.rows[row];
            if used >= room {
                break;
            }
            let Some(jpeg) = layer
                .thumbnail
                .filter(|_| !pictures.contains_key(&row))
                .and_then(|small| story.build.thumbnail(small))
            else {
                continue;
            };
            let picture = Picture {
                uri: uri(&jpeg),
                is_of_bed: layer.was_judged(),
                parts: parts.iter().map(|&(id, place)| (id, outline(place))).collect(),
            };
            used += serde_json::to_string(&picture)?.len();
            pictures.insert(row, picture);
        }
    }
    Ok(pictures)
}
