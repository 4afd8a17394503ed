//! A whole simulated build: one machine, one layout, and what goes wrong when.

use std::f32::consts::FRAC_PI_2;

use image::GrayImage;
use serde::Serialize;

use super::{
    canvas::Canvas,
    defects,
    dice::Dice,
    harmless,
    job::{Job, Nest, Powder},
    melt::Melt,
    optics::Optics,
    part::Part,
    short_feed::ShortFeed,
};
use crate::{camera::Frame, geometry::BedBox};

pub(super) const BED: BedBox = BedBox { left: 0.0, top: 0.0, right: 250.0, bottom: 250.0 };
/// In layers of the usual job.
const PLATE_SHOWS_FOR: f32 = 14.0;
/// Of the build, before a late part starts.
const LATE_SHARE: f32 = 0.3;
/// A bar's ends take so many layers to lift, and score the blade within twice as many.
const LIFTING_LAYERS: u32 = 10;
/// The shortest build that leaves room for a failure after the first coats.
pub const LEAST_LAYERS: u32 = 60;
/// Of its pictures, as they are saved.
pub const JPEG_QUALITY: u8 = 92;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Story {
    /// Nothing but harmless look-alikes
    Healthy,
    /// Streaks, hopping, a slump and a crumb: worth a warning, never a stop
    Blemished,
    /// An overhang curls up until the recoater tears it off
    Curling,
    /// A flat bar's ends lift within ten layers, and score the blade
    Lifting,
    /// A part breaks with no warning
    Torn,
    /// A large sliver lands on the bed
    Debris,
    /// The powder runs out
    Starved,
}

/// How the camera sees the bed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mount {
    FillsPicture,
    BesideRecoater,
    AtAnAngle,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Failure {
    pub onset: u32,
    /// The layer whose recoat wrecks the build. A stop must come in an earlier one.
    pub crash: u32,
    pub place: BedBox,
}

#[derive(Clone, Debug, Serialize)]
pub struct Build {
    pub seed: u64,
    pub story: Story,
    pub layers: u32,
    #[serde(flatten)]
    pub job: Job,
    pub mount: Mount,
    pub pixel_mm: f32,
    pub failure: Option<Failure>,
    #[serde(skip)]
    optics: Optics,
    /// Each as it looks at the end of a healthy build. The first is the one that fails.
    #[serde(skip)]
    parts: Vec<Part>,
    #[serde(skip)]
    dice: Dice,
}

impl Build {
    pub fn new(seed: u64, story: Story, layers: u32) -> Self {
        Self::of(Job::USUAL, seed, story, layers)
    }

    pub fn of(job: Job, seed: u64, story: Story, layers: u32) -> Self {
        let mut dice = Dice::new(seed);
        let mount = [Mount::FillsPicture, Mount::BesideRecoater, Mount::AtAnAngle][dice.count(0, 2) as usize];
        let mut optics = Optics::random(&mut dice);
        if mount == Mount::AtAnAngle {
            optics.keystone = dice.between(0.06, 0.2);
        }
        match job.powder {
            Powder::Steel => {}
            Powder::Aluminium => optics.level = dice.between(160.0, 185.0),
            Powder::Titanium => optics.level = dice.between(28.0, 45.0),
        }
        optics.level = optics.level.min(optics.highest_level());
        let parts = job.nest.lay_out(&mut dice, BED, story == Story::Lifting);
        let crash = layers.max(LEAST_LAYERS) - 5;
        let earliest = 26.max(first_layer(job, layers) + 1);
        let onset = match story {
            Story::Healthy | Story::Blemished => None,
            Story::Curling => {
                Some(crash.saturating_sub(job.layers_for(dice.count(30, 130) as f32) as u32).max(earliest))
            }
            Story::Lifting => Some((crash - 3 * LIFTING_LAYERS - 1).max(earliest)),
            Story::Torn | Story::Debris => Some(crash - 1),
            Story::Starved => Some(crash - 14),
        };
        let failure = onset.map(|onset| Failure { onset, crash, place: parts[0].shape.bounds() });
        Self {
            seed,
            story,
            layers,
            job,
            mount,
            pixel_mm: dice.between(0.22, 0.34),
            failure,
            optics,
            parts,
            dice,
        }
    }

    pub fn recoat(&self, layer: u32) -> Frame {
        self.photograph(&self.recoated(layer), layer, 0)
    }

    pub fn exposure(&self, layer: u32) -> Frame {
        let (mut canvas, mut dice) = (self.recoated(layer), self.layer_dice(layer, 1));
        let melt = Melt::random(&mut self.layer_dice(0, 4));
        for (_, Part { shape, .. }) in self.parts_in(layer) {
            melt.varied(&mut dice).paint(&mut canvas, &mut dice, shape.bounds(), |point| shape.depth(point));
        }
        harmless::specks(&mut canvas, &mut dice, 150);
        self.photograph(&canvas, layer, 1)
    }

    /// The post-recoat frame's defects, pixel by pixel: 0 for none, else 1 + the kind's number.
    pub fn truth(&self, layer: u32) -> GrayImage {
        self.optics.truth(&self.recoated(layer))
    }

    /// How much of the failure is surely a defect in that layer's picture.
    pub fn damage_mm2(&self, layer: u32) -> f32 {
        let reach_mm = match self.story {
            Story::Curling | Story::Lifting => 3.0,
            _ => BED.width(),
        };
        let area = self.parts[0].shape.bounds().grown(reach_mm).intersection(BED);
        let canvas = self.recoated_on(Canvas::new(BED, area, self.pixel_mm), layer);
        let damaged = canvas.spots.iter().filter(|spot| spot.truth.answers.kind().is_some());
        damaged.count() as f32 * self.pixel_mm.powi(2)
    }

    /// Each part's extent, in millimetres on the plate. The first is the one that fails.
    pub fn places(&self) -> Vec<BedBox> {
        self.parts.iter().map(|part| part.shape.bounds()).collect()
    }

    /// Where the plate's corners lie in a frame, clockwise from the top left.
    pub fn bed_corners(&self) -> [(f32, f32); 4] {
        let canvas = self.blank_canvas();
        BED.corners().map(|corner| self.optics.in_frame(&canvas, corner))
    }

    fn photograph(&self, canvas: &Canvas, layer: u32, phase: u64) -> Frame {
        self.optics.photograph(canvas, onward(layer), &mut self.layer_dice(layer, 2 + phase))
    }

    fn layer_dice(&self, layer: u32, purpose: u64) -> Dice {
        self.dice.numbered(u64::from(layer) << 8 | purpose)
    }

    fn blank_canvas(&self) -> Canvas {
        let extent = match self.mount {
            Mount::FillsPicture => BED,
            _ => BedBox { left: -40.0, top: -16.0, right: 290.0, bottom: 266.0 },
        };
        Canvas::new(BED, extent, self.pixel_mm)
    }

    /// Each with its index.
    fn parts_in(&self, layer: u32) -> impl Iterator<Item = (usize, &Part)> {
        self.parts.iter().enumerate().skip(usize::from(layer < first_layer(self.job, self.layers)))
    }

    fn recoated(&self, layer: u32) -> Canvas {
        self.recoated_on(self.blank_canvas(), layer)
    }

    fn recoated_on(&self, mut canvas: Canvas, layer: u32) -> Canvas {
        // Marks drawn with `lasting` look the same in every layer, as long as they are drawn in the same order.
        let (lasting, passing) = (&mut self.dice.clone(), &mut self.layer_dice(layer, 0));
        harmless::powder(&mut canvas, lasting, passing);
        self.paint_on_powder(&mut canvas, layer, lasting, passing);
        if self.mount != Mount::FillsPicture {
            paint_surroundings(&mut canvas, lasting, onward(layer));
        }
        canvas
    }

    pub(super) fn paint_on_powder(
        &self,
        canvas: &mut Canvas,
        layer: u32,
        lasting: &mut Dice,
        passing: &mut Dice,
    ) {
        let (mut plate_dice, showing) =
            (lasting.split(), 1.0 - layer as f32 / self.job.layers_for(PLATE_SHOWS_FOR));
        if showing > 0.0 {
            harmless::plate(canvas, &mut plate_dice, showing * showing);
        }
        harmless::specks(canvas, passing, lasting.count(0, 60));
        self.paint_parts(canvas, layer, &mut lasting.split(), passing);
        self.paint_story(canvas, layer, &mut lasting.split(), passing);
        for _ in 0..lasting.count(0, 2) {
            harmless::reflection(canvas, lasting);
        }
    }

    fn paint_parts(&self, canvas: &mut Canvas, layer: u32, lasting: &mut Dice, passing: &mut Dice) {
        let age = layer as f32 / self.layers as f32;
        // The real SLM 280 part was torn off when its corners lay bare over about 4 mm.
        let (crash_width_mm, pace) = (lasting.between(3.4, 4.6), lasting.between(0.9, 1.5));
        for (index, grown) in self.parts_in(layer) {
            let mut tip_dice = lasting.split();
            if age < 0.3 && !grown.shape.is_strut() && tip_dice.chance(0.3) {
                harmless::support_tip(canvas, &mut tip_dice, grown.shape.centre);
            }
            let ghost = grown.ghost * age * (1.0 + 0.3 * onward(layer));
            let mut part = Part { ghost, lift_mm: grown.lift_mm * age, ..*grown };
            let failure = self.failure.filter(|_| index == 0);
            if let Some(Failure { onset, crash, .. }) = failure {
                let progress = |layers: u32| (layer.saturating_sub(onset) as f32 / layers as f32).min(1.0);
                part.lift_mm += match self.story {
                    Story::Curling => part.lift_for(crash_width_mm) * progress(crash - onset).powf(pace),
                    Story::Lifting if !self.lifts_under_powder() => {
                        part.lift_for(crash_width_mm / 3.0) * progress(LIFTING_LAYERS).sqrt()
                    }
                    _ => 0.0,
                };
            }
            part.lift_mm *= passing.between(0.88, 1.12);
            part.paint_with_wake(canvas, passing, onward(layer));
            let torn_from = failure.and_then(|failure| match self.story {
                Story::Curling | Story::Lifting => Some(failure.crash),
                Story::Torn => Some(failure.onset),
                _ => None,
            });
            if torn_from.is_some_and(|torn_from| layer >= torn_from) {
                part.paint_torn(canvas, passing);
            }
        }
    }

    /// Whether a bar's end only heaves the powder, and bares no metal.
    fn lifts_under_powder(&self) -> bool {
        self.layer_dice(0, 5).chance(0.5)
    }

    fn paint_story(&self, canvas: &mut Canvas, layer: u32, lasting: &mut Dice, passing: &mut Dice) {
        let Some(Failure { onset, crash, place }) = self.failure else {
            if self.story == Story::Blemished {
                paint_blemishes(canvas, self.job.nest, layer as f32 / self.layers as f32, lasting, passing);
            }
            return;
        };
        match self.story {
            Story::Debris if layer >= onset => {
                let length = lasting.between(45.0, 60.0);
                // Beside the part, but wholly on the bed.
                let [x, y] = [place.right, place.bottom].map(|mm| (mm + 6.0).min(BED.right - length));
                defects::debris(canvas, lasting, (x, y), length);
            }
            Story::Lifting => {
                let (scored, deepest) =
                    (onset + lasting.count(LIFTING_LAYERS, 2 * LIFTING_LAYERS), lasting.spread(0.1, 0.25));
                let (at, depth) =
                    (lasting.point(place.grown(-2.0)), (layer + 1).saturating_sub(scored) as f32 / 6.0);
                defects::streak(canvas, lasting, at, deepest * depth.min(1.0).sqrt());
                if self.lifts_under_powder() {
                    let lifted = (layer.saturating_sub(onset) as f32 / LIFTING_LAYERS as f32).min(1.0);
                    let (end, run) =
                        ((place.right, place.centre().1), place.height() / 2.0 + passing.between(0.0, 4.0));
                    defects::heave(
                        canvas,
                        passing,
                        end,
                        FRAC_PI_2,
                        run,
                        lasting.between(0.22, 0.4) * lifted.sqrt(),
                    );
                }
            }
            Story::Starved if layer >= onset => {
                let mut feed = ShortFeed::starving(lasting, BED);
                feed.reach = BED.width() * (0.15 + 0.7 * (layer - onset) as f32 / (crash - onset) as f32);
                feed.paint(canvas, lasting, &self.parts);
            }
            _ => {}
        }
        if layer >= crash && self.story != Story::Starved {
            for _ in 0..3 {
                let (at, strength) = (lasting.point(place), lasting.between(0.08, 0.25));
                defects::streak(canvas, lasting, at, strength);
                let (at, length) = (passing.point(place.grown(25.0)), passing.spread(2.0, 9.0));
                defects::debris(canvas, passing, at, length);
            }
        }
    }
}

/// Of the first part.
fn first_layer(job: Job, layers: u32) -> u32 {
    if job.nest == Nest::Late { (LATE_SHARE * layers as f32) as u32 } else { 0 }
}

/// Which way the recoater ran for this layer.
fn onward(layer: u32) -> f32 {
    if layer.is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// A nick in the blade that deepens, then chatter, a slump, and now and then a crumb.
fn paint_blemishes(canvas: &mut Canvas, nest: Nest, age: f32, lasting: &mut Dice, passing: &mut Dice) {
    let at = lasting.point(BED.grown(-30.0));
    defects::streak(canvas, lasting, at, 0.25 * age);
    defects::hopping(canvas, lasting, at, 0.3 * (age - 0.5).max(0.0));
    // On a full plate it would bare a part, which is worth a stop.
    if age > 0.7 && !matches!(nest, Nest::Crowded | Nest::Slab) {
        defects::slump(canvas, lasting, passing);
    }
    if passing.chance(0.1) {
        let at = passing.point(BED);
        defects::debris(canvas, passing, at, 3.0);
    }
}

fn paint_surroundings(canvas: &mut Canvas, lasting: &mut Dice, parked: f32) {
    let (x, y) = BED.centre();
    // The powder runs on past the plate at the end where the recoater is not.
    let overrun = |end: f32| if end == parked { 0.0 } else { 18.0 };
    let sides = [
        ((x, BED.top), (0.0, 1.0)),
        ((x, BED.bottom), (0.0, -1.0)),
        ((BED.left - overrun(-1.0), y), (1.0, 0.0)),
        ((BED.right + overrun(1.0), y), (-1.0, 0.0)),
    ];
    for (origin, inward) in sides {
        harmless::machinery(canvas, lasting, origin, inward, true);
    }
}
