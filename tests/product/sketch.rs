//! Layers with exact amounts of damage, drawn as the net's readings, for tests of the policy alone.

use layerguard::{
    bed::Blindness,
    config::Limits,
    geometry::BedBox,
    grid::{Grid, Layout},
    inspect::{Findings, Kind, Sections, Tracker},
    net::Reading,
    policy::{Decision, Observation, Policy, Reason, State},
};

const LAYOUT: Layout = Layout { columns: 40, rows: 40, cell_mm: 8.0 / 3.0 };
pub const MIDDLE: (f32, f32) = (53.3, 53.3);

#[derive(Clone, Debug)]
pub struct Sketch {
    readings: Grid<Reading>,
    judged: Grid<bool>,
    hidden: Option<BedBox>,
    exposed: Option<Sections>,
    deformation: Option<f32>,
}

impl Sketch {
    pub fn clean() -> Self {
        Self {
            readings: Grid::filled(LAYOUT, Reading::default()),
            judged: Grid::filled(LAYOUT, true),
            hidden: None,
            exposed: None,
            deformation: None,
        }
    }

    /// `area_mm2` of a defect, spread over a square of about 10 mm.
    pub fn spot(self, kind: Kind, at: (f32, f32), area_mm2: f32) -> Self {
        let square = BedBox::around(at, 5.3);
        let cover = area_mm2 / (LAYOUT.within(square).count() as f32 * LAYOUT.cell_mm2());
        if area_mm2 > 0.0 { self.fill(kind, square, cover) } else { self }
    }

    pub fn raised(self, area_mm2: f32) -> Self {
        self.spot(Kind::SuperElevation, MIDDLE, area_mm2)
    }

    /// From the bed's left edge.
    pub fn strip(self, kind: Kind, width_mm: f32) -> Self {
        self.fill(kind, BedBox { right: width_mm, ..LAYOUT.extent() }, 1.0)
    }

    pub fn part(self, at: (f32, f32)) -> Self {
        self.showing(BedBox::around(at, 6.0))
    }

    pub fn showing(mut self, area: BedBox) -> Self {
        LAYOUT.within(area).for_each(|cell| self.readings[cell].metal = 1.0);
        self
    }

    /// With a part mask of these cross-sections.
    pub fn melted(self, areas: &[BedBox]) -> Self {
        let mut sections = Grid::filled(LAYOUT, None);
        (0..).zip(areas).for_each(|(number, &area)| sections.fill(area, Some(number)));
        Self { exposed: Some(sections), ..self }
    }

    /// What has been drawn so far has only this chance.
    pub fn doubted(mut self, chance: f32) -> Self {
        LAYOUT
            .cells()
            .for_each(|cell| self.readings[cell].kinds = self.readings[cell].kinds.map(|each| each * chance));
        self
    }

    /// With this deformation score for every part.
    pub fn scored(self, deformation: Option<f32>) -> Self {
        Self { deformation, ..self }
    }

    pub fn machine(mut self, area: BedBox) -> Self {
        LAYOUT.within(area).for_each(|cell| self.readings[cell].machine = 1.0 - self.readings[cell].error());
        self
    }

    pub fn hidden(mut self, area: BedBox) -> Self {
        self.judged.fill(area, false);
        Self { hidden: Some(area), ..self }
    }

    pub fn is_hidden(&self) -> bool {
        self.hidden.is_some()
    }

    pub fn dark() -> Self {
        Self::clean().hidden(LAYOUT.extent())
    }

    pub fn fill(mut self, kind: Kind, area: BedBox, cover: f32) -> Self {
        for cell in LAYOUT.within(area) {
            self.readings[cell].kinds = Kind::ALL.map(|each| f32::from(each == kind));
            self.readings[cell].cover = cover;
        }
        self
    }
}

#[derive(Default)]
pub struct Bench {
    pub limits: Limits,
    pub policy: Policy,
    tracker: Tracker,
    latest: Option<Reason>,
}

impl Bench {
    pub fn findings(&mut self, layer: u32, sketch: &Sketch) -> Findings {
        let mut findings = Findings::new(
            layer,
            &sketch.readings,
            sketch.judged.clone(),
            sketch.exposed.as_ref(),
            &mut self.tracker,
        );
        findings.parts.iter_mut().for_each(|part| part.deformation = sketch.deformation);
        findings
    }

    pub fn decide(&mut self, layer: u32, sketch: &Sketch) -> Decision {
        let findings = self.findings(layer, sketch);
        let unseen = sketch.hidden.map(|area| (Blindness::Dark, Some(area)));
        let decision =
            self.policy.decide(layer, &Observation { findings: Some(&findings), unseen }, &self.limits);
        self.latest = Some(decision.reason.clone());
        decision
    }

    /// Gives the next reason to stop in the same layer.
    pub fn acknowledge(&mut self) -> Option<Reason> {
        self.latest = self.policy.acknowledge(self.latest.as_ref().unwrap(), &self.limits);
        self.latest.clone()
    }

    pub fn cancel(&mut self) {
        self.policy.cancel(self.latest.as_ref().unwrap());
    }

    pub fn restart(&mut self) {
        self.policy = serde_json::from_str(&serde_json::to_string(&self.policy).unwrap()).unwrap();
    }

    /// The layer that stops the build.
    pub fn run(
        &mut self,
        layers: impl IntoIterator<Item = u32>,
        sketch: impl Fn(u32) -> Sketch,
    ) -> Option<u32> {
        layers.into_iter().find(|&layer| self.decide(layer, &sketch(layer)).state == State::Stop)
    }
}
