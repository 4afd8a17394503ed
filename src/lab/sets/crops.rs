//! The deformation net's set: crops of parts, each healthy or deformed.

use anyhow::Result;
use image::{GrayImage, Luma};
use imageproc::{
    geometric_transformations::{Border, Interpolation, Projection, warp},
    map::map_pixels,
};

use super::{
    Example, Plan, Set, flip,
    scene::{EXTENT, RealBed, Scene},
};
use crate::{
    bed::light::{self, POWDER},
    geometry::BedBox,
    grid::{Grid, Layout},
    inspect::{
        Kind,
        crops::{self, HEIGHT, WIDTH},
        raised_around,
    },
    lab::labels::{LabelledLayer, LabelledPart, Labels, PIXEL_MM},
    sim::{self, Canvas, Dice},
};

/// A simulated crop is healthy or deformed by the raised area in its worst place; between the two it is left out.
const HEALTHY_MM2: f32 = 6.0;
const DEFORMED_MM2: f32 = 16.0;
const COPIES_OF_HEALTHY: usize = 6;
const EARLY_WEIGHT: usize = 3;
/// That are cropped from one crowded plate.
const MOST_PARTS: usize = 40;

pub(super) fn plan(set: Set, labels: &Labels, tiles: u64) -> Result<Plan<'_>> {
    let powder = RealBed::open_all(&labels.beds)?;
    let wanted = move |part: &LabelledPart| set == Set::Deformation || part.early;
    // The first signs matter most, and are the hardest to learn.
    let weight = move |part: &LabelledPart| {
        usize::from(wanted(part)) * if part.deformed && part.early { EARLY_WEIGHT } else { 1 }
    };
    let total = |deformed: bool| {
        let parts = labels.layers.iter().flat_map(|layer| &layer.parts);
        parts.filter(|part| part.deformed == deformed).map(weight).sum::<usize>()
    };
    let copies_of_deformed = (COPIES_OF_HEALTHY * total(false)) as f32 / total(true) as f32;
    let copies = move |part: &LabelledPart| match part.deformed {
        false => COPIES_OF_HEALTHY,
        true => (weight(part) as f32 * copies_of_deformed.max(2.0)).round() as usize,
    };
    let draw = move |number: u64, dice: &mut Dice| match labels.layers.get(number as usize) {
        Some(layer) => real(layer, dice, copies),
        None => Ok(drawn(&powder, dice)),
    };
    Ok(Plan {
        set,
        picture_shape: [HEIGHT as usize, WIDTH as usize, 1],
        label_shape: [1; 3],
        pieces: labels.layers.len() as u64 + tiles,
        draw: Box::new(draw),
    })
}

/// Boxes come tight or loose, and off centre.
fn loosened(place: BedBox, dice: &mut Dice, least_mm: f32, most_mm: f32) -> BedBox {
    let margin = dice.between(least_mm, most_mm);
    let [left, top, right, bottom] = [(); 4].map(|()| margin + dice.between(-1.0, 1.0));
    BedBox {
        left: place.left - left,
        top: place.top - top,
        right: place.right + right,
        bottom: place.bottom + bottom,
    }
}

fn drawn(powder: &[RealBed], dice: &mut Dice) -> Vec<Example> {
    let mut places = Vec::new();
    let scene = Scene::draw(powder, dice, 1.0, |canvas, dice| {
        if dice.chance(0.4) {
            let all = sim::any_layer(canvas, dice);
            places = all.iter().copied().step_by(1 + all.len() / MOST_PARTS).collect();
            return;
        }
        places = sim::jumble(canvas, dice).iter().map(|shape| shape.bounds()).collect();
        for _ in 0..12 {
            let centre = dice.point(EXTENT.grown(-12.0));
            if !places.iter().any(|other: &BedBox| other.grown(12.0).contains(centre)) {
                places.push(sim::cornered_part(canvas, dice, centre).bounds());
            }
        }
    });
    places.extend([(); 3].map(|()| BedBox::around(dice.point(EXTENT), dice.spread(3.0, 20.0))));
    let evened = light::even(&scene.bed());
    let mut examples = Vec::new();
    for place in places {
        let area = loosened(place, dice, 0.0, 7.0);
        for window in crops::windows(&[area], EXTENT, PIXEL_MM) {
            let seen = area.intersection(window);
            // A real picture's labels are too rough to measure.
            let plain = scene.labelled.as_ref().is_none_or(|real| is_deformed(real, seen) == Some(false));
            if let Some(deformed) = is_deformed(&scene.canvas, seen).filter(|_| plain) {
                let picture = crops::cut(&evened, &[area], window, PIXEL_MM).into_raw();
                examples.push(Example { picture, label: vec![deformed.into()], split: scene.split.clone() });
            }
        }
    }
    examples
}

fn is_deformed(canvas: &Canvas, area: BedBox) -> Option<bool> {
    const SAMPLES: usize = 4;
    let cells = |mm: f32| (mm / 1.5).ceil() as usize;
    let layout = Layout { columns: cells(area.width()), rows: cells(area.height()), cell_mm: 1.5 };
    let fine = Layout {
        columns: SAMPLES * layout.columns,
        rows: SAMPLES * layout.rows,
        cell_mm: 1.5 / SAMPLES as f32,
    };
    let mut raised_mm2 = Grid::filled(layout, 0.0);
    for (x, y) in
        fine.cells().map(|cell| fine.centre(cell)).filter(|&(x, y)| x < area.width() && y < area.height())
    {
        let answers = canvas.spot_at((area.left + x, area.top + y)).truth.answers;
        // A doubtful rim counts for a quarter of its size.
        raised_mm2[layout.cell_at((x, y))?] += match answers.kind() {
            Some(Kind::SuperElevation | Kind::PartDamage) => fine.cell_mm2(),
            Some(Kind::Debris | Kind::ShortFeed) => return None,
            _ => f32::from(answers.allows(Kind::SuperElevation)) * fine.cell_mm2() / 4.0,
        };
    }
    let around = raised_around(&raised_mm2);
    let worst = layout.cells().map(|cell| around[cell]).reduce(f32::max)?;
    (!(HEALTHY_MM2..DEFORMED_MM2).contains(&worst)).then_some(worst >= DEFORMED_MM2)
}

fn real(
    layer: &LabelledLayer,
    dice: &mut Dice,
    copies: impl Fn(&LabelledPart) -> usize,
) -> Result<Vec<Example>> {
    let view = layer.photo.view(&layer.photo.frame()?)?;
    let mut examples = Vec::new();
    for part in layer.parts.iter().flat_map(|part| std::iter::repeat_n(part, copies(part))) {
        let area = loosened(view.mapping.bed_box(part.r#box), dice, -1.0, 3.5);
        let crops = crops::of(&view.evened, &[area], PIXEL_MM);
        // Which of a large part's crops shows its deformation is not known.
        if crops.len() == 1 || !part.deformed {
            examples.extend(crops.iter().map(|crop| Example {
                picture: augmented(crop, dice).into_raw(),
                label: vec![part.deformed.into()],
                split: part.split.clone(),
            }));
        }
    }
    Ok(examples)
}

/// The paper's flips, shifts and turns, with another size and contrast so that neither gives the answer away.
fn augmented(crop: &GrayImage, dice: &mut Dice) -> GrayImage {
    let (width, height, contrast) = (WIDTH as f32, HEIGHT as f32, dice.spread(0.75, 1.3));
    let powder = f32::from(POWDER);
    let mut crop = map_pixels(crop, |Luma([grey])| {
        Luma([(powder + contrast * (f32::from(grey) - powder)).round() as u8])
    });
    flip(&mut crop, [dice.chance(0.5), dice.chance(0.5)]);
    // Turning blurs, so some crops are only shifted, by whole pixels.
    let (turn, zoom) =
        if dice.chance(0.6) { (dice.between(-10.0, 10.0), dice.spread(0.8, 1.25)) } else { (0.0, 1.0) };
    let (x, y) = (width * (0.5 + dice.between(-0.2, 0.2)), height * (0.5 + dice.between(-0.1, 0.1)));
    let moved = Projection::translate(x.round(), y.round())
        * Projection::rotate(turn.to_radians())
        * Projection::scale(zoom, zoom)
        * Projection::translate(-width / 2.0, -height / 2.0);
    warp(&crop, moved, Interpolation::Bicubic, Border::Replicate)
}
