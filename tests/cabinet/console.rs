//! What the installer, the technician and the quality engineer type.

use std::fs;

use layerguard::{
    guard::Mode,
    policy::State,
    sim::Story,
    stop_line::{Message, Text},
};
use serde_json::Value;

use crate::cabinet::{Cabinet, Input, build, sleep};

fn status(cabinet: &Cabinet) -> Value {
    serde_json::from_str(&cabinet.types("status --json", 0)).unwrap()
}

#[test]
fn a_stop_is_acknowledged_by_name_and_the_journal_tells_the_whole_build() {
    let (build, job) = (build(Story::Torn), "=1+1 <script>,\n$LG,9,RUN,0 ../x");
    let zone = "[[exclude]]\nname = 'coupon'\nx_mm = [0, 30]\ny_mm = [0, 30]\n[bed]";
    let cabinet = Cabinet::with("serial", &[build.recoat(50)], |config| config.replace("[bed]", zone));
    cabinet.expect_permits(true);
    cabinet.say(Message::Build { job: Text::new(job) });
    cabinet.say(Message::Running(true));
    cabinet.recoat(&build, 51);
    cabinet.expect_panel("zones not judged: 1");
    assert!(cabinet.types("job --new other", 1).contains("a job is running"));
    assert!(cabinet.types("ack 1 --who me --why early", 1).contains("no stop stands"));
    for (key, mode) in [(true, Mode::Bypass), (false, Mode::Armed)] {
        cabinet.host.set(Input::Bypass, key);
        cabinet.expect("the key", || status(&cabinet)["mode"] == mode.name());
    }
    cabinet.unplug(1);
    cabinet.expect_panel("BLIND");
    cabinet.plug_in(1);
    cabinet.show(build.recoat(52));
    cabinet.expect_healthy(true);
    cabinet.trigger(52);
    assert_eq!(cabinet.recoat(&build, 54), State::Stop);
    cabinet.expect("the stop's record", || {
        cabinet.host.shell("cat $state/journal/000002/records").contains("layer-00054.jpg")
    });

    cabinet.cut_power();
    cabinet.expect_panel("STOP");
    let stopped = status(&cabinet);
    assert!(
        stopped["stop"] == 1 && stopped["job"] == job && stopped["outputs"]["permit"] == false,
        "{stopped}"
    );
    assert!(cabinet.types("ack --why done", 1).contains("name the stop"));
    assert!(cabinet.types("ack 2 --who me --why done", 1).contains("the stop that stands is 1"));
    assert_eq!(cabinet.host.shell("stat -c %a $runtime/control").trim(), "660");
    cabinet.types("ack 1 --who 'A. Tech' --why \"$(printf '@dressed\\nerror: forged')\"", 0);
    cabinet.expect_permits(true);
    assert!(cabinet.host.log().contains("by A. Tech. @dressed\\nerror: forged"));

    let share = &cabinet.host.names().share.1;
    assert!(
        cabinet
            .types(&format!("report --csv {share}"), 0)
            .contains(",\\n$LG,9,RUN,0 ../x: Stopped at layer 54")
    );
    let events = fs::read_to_string(cabinet.share().join("events.csv")).unwrap();
    let told = [
        "job named",
        "mode changed,,bypass",
        "mode changed,,armed",
        "blind",
        "seeing again",
        "stopped",
        "after a power cut",
        "A. Tech (account ",
    ];
    assert!(
        told.map(|what| events.find(what).unwrap_or_else(|| panic!("no {what} in {events}"))).is_sorted(),
        "{events}"
    );
    let replayed = cabinet.types("replay --json $state/journal/000002", 3);
    let replayed: Vec<Value> = replayed.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    assert_eq!((replayed.len(), replayed), (3, cabinet.records()));
}

#[test]
fn the_doctor_names_each_fault_and_moves_no_output_unasked_or_in_a_build() {
    let build = build(Story::Healthy);
    let cabinet = Cabinet::new("serial", &[build.recoat(30)]);
    let doctor = |options: &str, status| {
        cabinet.types(&format!("doctor --config {} {options}", cabinet.host.names().config), status)
    };
    let closes_permit = |options: &str, status| {
        std::thread::scope(|scope| {
            let (doctor, mut has_closed) = (scope.spawn(|| doctor(options, status)), false);
            while !doctor.is_finished() {
                let printer = cabinet.printer();
                has_closed |= printer.pins.contains(&true) || (1..=8).any(|number| printer.relay(number));
                drop(printer);
                sleep(0.02);
            }
            (has_closed, doctor.join().unwrap())
        })
    };
    cabinet.trigger(30);
    assert!(doctor("", 0).contains("finds no fault"));
    assert!(doctor("--outputs", 1).contains("none was moved"));
    assert_eq!(cabinet.printer().permits(), [true; 3]);

    cabinet.stop();
    let (has_closed, said) = closes_permit("--outputs", 1);
    assert!(!has_closed && said.contains("a build is at layer 30"), "{said}");
    cabinet.host.start();
    cabinet.expect_permits(true);
    cabinet.types("job --new next", 0);
    cabinet.stop();
    let (has_closed, said) = closes_permit("", 0);
    assert!(
        !has_closed
            && ["camera 1", "sight", "time a layer", "the module answers", "disk", "clock"]
                .iter()
                .all(|check| said.contains(check)),
        "{said}"
    );
    cabinet.expect_panel("Panel test.");

    let (has_closed, said) = closes_permit("--outputs", 0);
    assert!(
        has_closed
            && said.matches("its read-back followed").count() == 2
            && ["acknowledges a BEAT", "then opens by itself"].iter().all(|what| said.contains(what)),
        "{said}"
    );
    cabinet.expect_permits(false);

    cabinet.printer().contact_is_welded = true;
    cabinet.printer().relay_cable = crate::printer::Cable::Pulled;
    cabinet.host.shell(&format!("rm {}/camera1", cabinet.host.names().scratch));
    let checks: Vec<Value> =
        doctor("--outputs --json", 1).lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let failure = |subject: &str| {
        checks.iter().find(|check| {
            check["subject"] == subject && check["grade"] == "fail" && check["remedy"].is_string()
        })
    };
    assert!(failure("camera 1").is_some() && failure("relay").is_some(), "{checks:#?}");
    assert_eq!(failure("contacts.permit").unwrap()["finding"], "permit welded");
}
