//! Fixed things to ignore: whatever looks like a defect, or cannot be seen, on a coat that is known to be clean.

use std::time::Duration;

use crate::{
    bed::{Blindness, Calibrated, Exclusion, Look},
    camera::Frame,
    checkup::{Check, Grade},
    config::Settings,
    geometry::{BedBox, Zone},
    grid::Grid,
    inspect::Kind,
    monitor::Monitor,
    net::Nets,
};

/// Of the bed. More is no clean coat.
const MOST_PERCENT: f32 = 10.0;

pub fn find(
    bed: &Calibrated,
    frames: &[Frame],
    looks: &[Look],
    zones: &[Zone],
    nets: &Nets,
) -> (Vec<Zone>, Check) {
    let (layout, plate) = (bed.mapping.layout, bed.mapping.layout.extent());
    let failure = |finding: String| {
        let remedy = "spread a full coat over an empty plate, park the recoater, and take the pictures again; or give the plate's own --corners";
        (Vec::new(), Check::fail("fixed things", finding, remedy))
    };
    let mut sightings = Grid::filled(layout, 0);
    for (number, (frame, look)) in (1..).zip(frames.iter().zip(looks)) {
        let places = match odd_places(bed, frame, look, zones, nets) {
            Ok(places) => places,
            Err(cause) => return failure(format!("clean coat {number} cannot be judged: {cause}")),
        };
        let mut odd = Grid::filled(layout, 0);
        places.into_iter().for_each(|place| odd.fill(place, 1));
        layout.cells().for_each(|cell| sightings[cell] += odd[cell]);
    }
    // It may show in one recoat direction only, but a crumb in one coat of many is not fixed.
    let regions = layout.regions(|cell| 3 * sightings[cell] >= frames.len());
    let places: Vec<BedBox> =
        regions.iter().map(|cells| layout.bounds(cells).grown(layout.cell_mm).intersection(plate)).collect();
    let percent = 100.0 * places.iter().map(|place| layout.within(*place).count()).sum::<usize>() as f32
        / layout.cells().len() as f32;
    let finding = format!("{}, over {percent:.1} % of the bed", places.len());
    if percent > MOST_PERCENT {
        return failure(finding);
    }
    let remedy = "they are hatched in the picture, and will never be judged: build no part there, or remove them and calibrate again";
    let check = Check::new(Grade::by(places.is_empty(), true), "fixed things", finding, remedy);
    (places.into_iter().map(|place| Zone::of("fixed thing".into(), place, plate)).collect(), check)
}

fn odd_places(
    bed: &Calibrated,
    frame: &Frame,
    look: &Look,
    zones: &[Zone],
    nets: &Nets,
) -> Result<Vec<BedBox>, Blindness> {
    let plate = bed.mapping.layout.extent();
    let mut places: Vec<BedBox> = look.unseen(&[], None)?.into_iter().map(|(_, area)| area).collect();
    places.retain(|area| !zones.iter().any(|zone| zone.on(plate).contains(area.centre())));
    let unseen = places.iter().map(|&area| Zone::of(String::new(), area, plate));
    let excluded = unseen.chain(zones.iter().cloned()).map(Exclusion::OnPlate).collect();
    let settings = Settings { calibrated: Some(bed.clone().into()), excluded, ..Settings::default() };
    // As a first coat, so that a fixed glint is not taken for the laser.
    let verdict = Monitor::new(nets, settings).step(1, [Ok(frame.clone())], Duration::ZERO);
    verdict.unseen.map_or(Ok(()), |(cause, _)| Err(cause))?;
    // A line only warns, and ignoring it would blind a band across the whole bed.
    let defects =
        verdict.findings.defects.iter().filter(|defect| !matches!(defect.kind, Kind::Streak | Kind::Hopping));
    places.extend(defects.map(|defect| defect.place).chain(verdict.findings.bare));
    Ok(places)
}
