//! Weighs what was seen of one layer against the evidence so far.

use super::{
    Cause, Reason,
    edges::Edge,
    evidence::Evidence,
    lookalikes::{may_be_fixture, starving_feed, wreckage},
};
use crate::{
    config::Limits,
    geometry::BedBox,
    inspect::{Defect, Findings, Kind},
};

pub struct Judge<'a> {
    pub evidence: &'a Evidence,
    pub findings: &'a Findings,
    pub layer: u32,
    pub limits: &'a Limits,
}

impl Judge<'_> {
    pub fn warming_up(&self) -> bool {
        self.limits.is_warmup(self.layer)
    }

    pub fn reason_to_stop(&self) -> Option<Reason> {
        self.severe().or_else(|| self.rising_edge()).or_else(|| self.lasting_short_feed())
    }

    fn severe(&self) -> Option<Reason> {
        let defect = wreckage(self.findings, self.warming_up()).find(|defect| {
            defect.area_mm2 * defect.score >= self.limits.severe_mm2 && !self.evidence.wrecks.excuse(defect)
        })?;
        Some(self.about(defect, Cause::Severe { kind: defect.kind, area_mm2: defect.area_mm2 }))
    }

    fn rising_edge(&self) -> Option<Reason> {
        let Edge { place, area_mm2, since } =
            self.evidence.edges.rising(self.layer, self.limits).filter(|_| !self.warming_up())?;
        Some(self.at(place, since, Cause::EdgeRising { area_mm2 }))
    }

    fn lasting_short_feed(&self) -> Option<Reason> {
        let layers = &self.evidence.short_feeds;
        let feed = starving_feed(self.findings, self.limits)
            .filter(|_| layers.len() >= self.limits.short_feed_layers)?;
        Some(self.at(feed.place, layers.first().copied(), Cause::PowderShort { layers: layers.len() }))
    }

    pub fn wants_recoat(&self) -> bool {
        // A cancelled part is no longer in the evidence, but stands in the blade's way all the same.
        let stands = |defect: &Defect| {
            defect.kind == Kind::SuperElevation
                && defect.area_mm2 >= self.limits.edge_standing_mm2
                && self.evidence.edges.is_cancelled(&defect.cells)
        };
        self.evidence.short_feeds.last() == Some(&self.layer)
            && self.evidence.edges.standing(self.limits, true).is_none()
            && !self.findings.defects.iter().any(stands)
    }

    /// Whatever is nearest to stopping the build.
    pub fn reason_to_warn(&self) -> Option<Reason> {
        let seen = |defect: &Defect| {
            self.about(defect, Cause::Seen { kind: defect.kind, area_mm2: defect.area_mm2 })
        };
        let counts = |place: BedBox, area_mm2: f32| {
            !(self.warming_up() && may_be_fixture(self.findings, place, area_mm2))
        };
        let defects = || self.findings.defects.iter().filter(|defect| counts(defect.place, defect.area_mm2));
        let bare = || Some(self.at(self.findings.bare.filter(|_| !self.warming_up())?, None, Cause::Bare));
        let standing = || {
            // One layer's faint readings warn only if they amount to a defect.
            let plain_now = defects().any(|defect| defect.kind == Kind::SuperElevation);
            let Edge { place, area_mm2, since } = self.evidence.edges.standing(self.limits, plain_now)?;
            counts(place, area_mm2)
                .then(|| self.at(place, since, Cause::Seen { kind: Kind::SuperElevation, area_mm2 }))
        };
        let deformed = || {
            // Its net takes the plate's marks and the supports' tips for raised metal.
            self.findings.parts.iter().filter(|_| !self.warming_up()).find_map(|part| {
                let since = Some(self.evidence.edges.deformed_since(part)?);
                Some(Reason { cause: Cause::Deformed, part: Some(part.id), place: Some(part.place), since })
            })
        };
        starving_feed(self.findings, self.limits)
            .filter(|feed| counts(feed.place, feed.area_mm2))
            .map(seen)
            .or_else(standing)
            .or_else(|| defects().next().map(seen))
            .or_else(deformed)
            .or_else(bare)
    }

    fn about(&self, defect: &Defect, cause: Cause) -> Reason {
        self.at(defect.place, self.evidence.since(defect), cause)
    }

    fn at(&self, place: BedBox, since: Option<u32>, cause: Cause) -> Reason {
        let of_the_powder = matches!(
            cause,
            Cause::Bare
                | Cause::PowderShort { .. }
                | Cause::Seen { kind: Kind::ShortFeed | Kind::Hopping | Kind::Streak, .. }
        );
        let part = self.findings.part_at(place).filter(|_| !of_the_powder);
        Reason { cause, part, place: Some(place), since: since.or(Some(self.layer)) }
    }
}
