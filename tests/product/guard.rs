//! Rules 10 and 12 to 19 of `docs/rules.md`, on the guard alone, with time as an argument.

use std::{fs, sync::Arc, time::Duration};

use layerguard::{
    bed::Blindness,
    config::{Config, Limits},
    guard::{
        Button, Device, Event, Fault, Guard, Health, Mode, Order, Outcome, Page, Roles, Status, Trouble,
    },
    inspect::Kind,
    journal::{Crashes, Files, Latch, Saved},
    policy::{Action, Cause, Reason, State},
    trigger::{Cue, Signal},
};
use tempfile::tempdir;

pub const CONFIG: &str = r#"
bed.width_mm = 250
camera = [{ device = "camera", format = "GREY", width_px = 900, height_px = 900 }]
trigger = { source = "serial", spreads = "both-ways", layer_time_s = 20 }
serial = { port = "controller", supervised = true }
inputs.acknowledge = { chip = "chip", line = 0 }
"#;
const RISING: Cause = Cause::EdgeRising { area_mm2: 36.0 };

pub struct Post {
    guard: Guard,
    pub now: Duration,
    pub health: Health,
}

impl Post {
    fn starting(config: &str, latch: Latch) -> Self {
        let guard = Guard::new(Config::parse(config).unwrap(), latch, Arc::default(), Duration::ZERO);
        let mut post =
            Self { guard, now: Duration::ZERO, health: Health { alive: true, faults: Vec::new() } };
        post.wait(0.1);
        post
    }

    fn with(config: &str) -> Self {
        let mut post = Self::starting(config, Latch::default());
        post.see();
        post
    }

    pub fn new() -> Self {
        Self::with(CONFIG)
    }

    pub fn tell(&mut self, event: Event) -> Option<Order> {
        self.guard.handle(event, self.now)
    }

    /// Gives the orders other than to check its sight.
    pub fn wait(&mut self, seconds: f32) -> Vec<Order> {
        let tick = |_| {
            self.now += Duration::from_millis(100);
            self.guard.tick(self.health.clone(), self.now)
        };
        (0..(seconds * 10.0).round() as u32)
            .filter_map(tick)
            .filter(|order| *order != Order::CheckSight)
            .collect()
    }

    pub fn status(&self) -> Status {
        self.guard.status(self.now)
    }

    fn outcome(&self, layer: u32, state: State, reason: impl Into<Reason>) -> Outcome {
        Outcome { layer, state, reason: reason.into(), time: Some(self.now), ..Outcome::default() }
    }

    pub fn layer(&mut self, layer: u32, state: State, reason: impl Into<Reason>) {
        self.layer_with(layer, state, reason, None);
    }

    pub fn layer_with(
        &mut self,
        layer: u32,
        state: State,
        reason: impl Into<Reason>,
        action: Option<Action>,
    ) {
        self.wait(0.1);
        self.tell(Event::Signal(Signal::Recoated { layer: Some(layer) }));
        let outcome = Outcome { actions: action.into_iter().collect(), ..self.outcome(layer, state, reason) };
        self.tell(Event::Judged(outcome.into()));
    }

    pub fn press(&mut self, button: Button, seconds: f32) -> Option<Order> {
        assert_eq!(self.tell(Event::Button { button, down: true }), None);
        self.wait(seconds);
        self.tell(Event::Button { button, down: false })
    }

    fn accept(&mut self, state: State, cause: Cause) {
        let outcome = self.status().outcome.saying(state, cause.into(), None);
        self.tell(Event::Accepted(outcome.into()));
    }

    fn see(&mut self) {
        self.tell(Event::Sight(Some(Ok(()))));
    }

    pub fn permits(&self) -> bool {
        self.status().roles.permit
    }

    pub fn fail(&mut self, device: Device, trouble: Trouble) {
        self.health.faults.push(Fault { device, trouble });
        self.wait(0.1);
    }
}

fn is_missed(orders: &[Order]) -> bool {
    matches!(orders, [Order::Miss(_)])
}

#[test]
fn rule_10_three_usual_times_without_a_layer_are_blind_while_the_machine_runs() {
    let mut post = Post::new();
    post.tell(Event::Signal(Signal::Running(true)));
    for layer in 30..34 {
        assert_eq!(post.wait(35.0), []);
        post.layer(layer, State::Ok, Cause::Clear);
    }
    assert_eq!(post.wait(104.0), [], "the usual time is this machine's own");
    assert_eq!(post.wait(2.0), [Order::Miss(Blindness::NoLayer)]);
}

#[test]
fn rule_10_a_restart_keeps_the_usual_time_and_heating_stops_nothing() {
    let outcome = Outcome { usual_time: Duration::from_secs(400), state: State::Ok, ..Outcome::default() };
    let mut post = Post {
        guard: Guard::new(Config::parse(CONFIG).unwrap(), Latch::default(), outcome.into(), Duration::ZERO),
        ..Post::new()
    };
    post.see();
    post.tell(Event::Signal(Signal::Running(true)));
    assert_eq!([1190.0, 20.0].map(|seconds| is_missed(&post.wait(seconds))), [false, true]);

    let mut post = Post::new();
    post.tell(Event::Signal(Signal::Running(true)));
    assert_eq!((post.wait(7200.0), post.status().state, post.permits()), (vec![], State::Blind, true));
}

#[test]
fn rule_10_recoats_that_bring_no_layer_are_blind_whatever_the_controller_says() {
    let mut post = Post::new();
    post.tell(Event::Signal(Signal::Running(false)));
    post.layer(30, State::Ok, Cause::Clear);
    let missed = [(); 6].map(|()| {
        post.tell(Event::Seen(Cue::Recoated(Err(Blindness::Moving))));
        is_missed(&post.wait(20.0))
    });
    assert_eq!(missed, [false, false, true, true, true, true]);
}

#[test]
fn rule_10_a_still_scene_is_waiting_not_ok() {
    let mut post = Post::new();
    post.layer(30, State::Ok, Cause::Clear);
    post.tell(Event::Seen(Cue::Recoated(Err(Blindness::Moving))));
    assert_eq!((post.wait(59.0), post.status().state), (vec![], State::Ok));
    assert_eq!((post.wait(7200.0), post.status().state), (vec![], State::Waiting));
    assert!(post.permits());
}

#[test]
fn rule_10_a_trigger_from_pictures_that_cannot_see_pauses_the_printer() {
    let config = CONFIG.replace("source = \"serial\"", "source = \"pictures\"");
    let mut post = Post::with(&config);
    post.tell(Event::Sight(Some(Err(Blindness::Dark))));
    assert_eq!((post.status().state, post.permits()), (State::Blind, true));
    post.wait(61.0);
    assert!(!post.permits());
    post.see();
    assert!(post.permits());

    post.tell(Event::Judged(post.outcome(30, State::Ok, Cause::Clear).into()));
    post.fail(Device::Camera(1), Trouble::Unopened);
    assert!(is_missed(&post.wait(61.0)));
}

#[test]
fn rule_12_a_recoat_leaves_idle_and_only_a_confirmed_new_build_ends_a_build() {
    let mut post = Post::new();
    assert_eq!(post.status().state, State::Idle);
    post.layer(30, State::Warn, Cause::Bare);
    post.tell(Event::Signal(Signal::Running(false)));
    assert_eq!((post.wait(86_400.0), post.status().state), (vec![], State::Warn));
    assert!(matches!(post.tell(Event::Signal(Signal::Recoated { layer: Some(1) })), Some(Order::Judge(_))));

    let from_the_panel = |post: &mut Post, seconds| {
        while post.status().page != Page::NewBuild {
            post.press(Button::NextPage, 0.2);
        }
        post.press(Button::Acknowledge, seconds)
    };
    assert_eq!(from_the_panel(&mut post, 0.3), None);
    assert_eq!(from_the_panel(&mut post, 2.5), Some(Order::NewBuild(None)));
    post.tell(Event::Signal(Signal::Running(true)));
    assert_eq!(from_the_panel(&mut post, 2.5), None);
    assert_eq!(post.tell(Event::Signal(Signal::NewBuild(None))), Some(Order::NewBuild(None)));
}

#[test]
fn rule_13_no_restart_new_build_or_change_of_mode_clears_a_stop() {
    let mut post = Post::new();
    post.layer(600, State::Stop, RISING);
    let (folder, latch) = (tempdir().unwrap(), post.status().latch);
    let files = Files::within(folder.path());
    latch.write(&files.latch).unwrap();
    for config in [CONFIG.into(), format!("mode = 'observe'{CONFIG}")] {
        let mut post = Post::starting(&config, files.recover(&Limits::default()).0);
        post.tell(Event::Signal(Signal::NewBuild(None)));
        post.tell(Event::Judged(Arc::default()));
        post.tell(Event::Bypass(true));
        post.layer(1, State::Warmup, Cause::FirstCoats);
        assert_eq!(
            (post.status().state, post.status().latch, post.permits()),
            (State::Stop, latch.clone(), false)
        );
    }
}

#[test]
fn rule_13_what_cannot_be_read_or_written_needs_an_acknowledgement() {
    let cause_after = |harm: &dyn Fn(&Files)| {
        let folder = tempdir().unwrap();
        let files = Files::within(folder.path());
        assert_eq!(files.recover(&Limits::default()).0, Latch::default());
        Saved::default().write(&files.memory).unwrap();
        harm(&files);
        files.recover(&Limits::default()).0.stop.map(|stop| stop.reason.cause)
    };
    let cut =
        |path: &std::path::Path, bytes: usize| fs::write(path, &fs::read(path).unwrap()[..bytes]).unwrap();
    let harms: [&dyn Fn(&Files); 7] = [
        &|files| Latch { memory_is_stale: true, ..Latch::default() }.write(&files.latch).unwrap(),
        &|files| cut(&files.latch, 0),
        &|files| cut(&files.latch, 52),
        &|files| cut(&files.memory, 90),
        &|files| {
            fs::write(&files.latch, fs::read_to_string(&files.latch).unwrap().replace(":0", ":7")).unwrap()
        },
        &|files| fs::remove_file(&files.latch).unwrap(),
        &|files| fs::remove_dir_all(files.latch.parent().unwrap()).unwrap(),
    ];
    assert_eq!(cause_after(&|_| {}), None);
    assert_eq!(harms.map(cause_after), [const { Some(Cause::StoreFailed) }; 7]);
}

#[test]
fn rule_13_a_latch_of_version_1_opens_and_one_of_another_is_kept() {
    let json = r#"{"version":1,"content":{"stops":4,"memory_is_stale":false,"stop":{"layer":615,"reason":{"cause":{"EdgeRising":{"area_mm2":36.0}},"part":3,"place":{"left":1.0,"top":2.0,"right":3.0,"bottom":4.0},"since":541},"plate":null}}}"#;
    let recovered = |json: &str| {
        let folder = tempdir().unwrap();
        let (files, text) =
            (Files::within(folder.path()), format!("{json}\n{}\n", crc32fast::hash(json.as_bytes())));
        fs::write(&files.latch, &text).unwrap();
        let stop = files.recover(&Limits::default()).0.stop.unwrap();
        (stop.reason.cause, fs::read_to_string(folder.path().join("latch.unreadable")).ok() == Some(text))
    };
    assert_eq!(recovered(json), (RISING, false));
    assert_eq!(recovered(&json.replace("\"version\":1", "\"version\":2")), (Cause::StoreFailed, true));
}

#[test]
fn a_memory_of_version_1_opens_whole() {
    // Of a simulated build.
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/product/memory-v1.json.gz");
    let Saved { memory, outcome } = Saved::read(path.as_ref()).unwrap().unwrap();
    assert_eq!((outcome.layer, outcome.trend.len()), (1099, 100));
    assert!(memory != Saved::default().memory);
}

#[test]
fn rule_13_acknowledging_a_lost_latch_does_not_clear_the_stop_that_the_memory_holds() {
    let mut latch = Latch::default();
    latch.trip(600, Cause::StoreFailed.into(), None);
    let mut post = Post::starting(CONFIG, latch);
    post.layer(600, State::Stop, RISING);
    assert_eq!(post.press(Button::Acknowledge, 0.3), None);
    assert_eq!((post.status().reason.cause, post.status().latch.stops), (RISING, 2));
}

#[test]
fn rule_14_an_acknowledgement_takes_a_fresh_press_and_names_one_stop() {
    let mut post = Post::new();
    post.tell(Event::Button { button: Button::Acknowledge, down: true });
    post.layer(600, State::Stop, RISING);
    assert_eq!(
        post.tell(Event::Button { button: Button::Acknowledge, down: false }),
        None,
        "it was down before the stop"
    );
    assert_eq!(post.press(Button::Acknowledge, 30.0), None, "it was stuck");
    assert_eq!(post.press(Button::Acknowledge, 0.3), Some(Order::Accept(RISING.into())));
    assert!(!post.permits(), "the same layer may hold another stop");

    let debris = Cause::Severe { kind: Kind::Debris, area_mm2: 80.0 };
    post.accept(State::Stop, debris.clone());
    assert_eq!((post.permits(), post.status().latch.stops), (false, 2));
    assert_eq!(post.press(Button::Acknowledge, 0.3), Some(Order::Accept(debris.clone().into())));
    post.accept(State::Warn, debris);
    assert!(!post.permits(), "the lamp may have been left off");
    post.see();
    assert!(post.permits());
}

#[test]
fn rule_14_blindness_is_never_accepted() {
    let mut post = Post::new();
    post.layer(600, State::Stop, Cause::MonitorFault { blind_layers: 3, last: Blindness::Dark });
    post.press(Button::Acknowledge, 0.3).unwrap();
    post.accept(State::Waiting, Cause::NoNewLayer);
    post.tell(Event::Sight(Some(Err(Blindness::Dark))));
    assert_eq!((post.status().state, post.permits()), (State::Blind, false));
    post.see();
    assert!(post.permits());
}

#[test]
fn rule_15_ignoring_a_part_takes_a_long_press_and_clears_no_stop() {
    let mut post = Post::new();
    post.layer(599, State::Warn, Cause::Seen { kind: Kind::Streak, area_mm2: 90.0 });
    assert_eq!(post.press(Button::IgnorePart, 2.5), None);
    post.layer(600, State::Stop, RISING);
    assert_eq!(post.press(Button::IgnorePart, 0.3), None);
    assert_eq!(post.press(Button::IgnorePart, 2.5), Some(Order::Cancel(RISING.into())));
    assert!(!post.permits());
}

#[test]
fn rule_16_each_output_has_its_role() {
    let mut post = Post::new();
    let mut roles = |state, cause: Cause, action| {
        post.layer_with(40, state, cause, action);
        post.status().roles.in_order().map(u8::from)
    };
    assert_eq!(roles(State::Ok, Cause::Clear, None), [1, 0, 0, 1]);
    assert_eq!(roles(State::Warn, Cause::Bare, Some(Action::Recoat)), [1, 1, 1, 1]);
    assert_eq!(roles(State::Blind, Cause::Unseen(Blindness::Dark), None), [1, 1, 0, 0]);
    assert_eq!(roles(State::Stop, RISING, Some(Action::Stop)), [0, 1, 0, 1]);

    let mut post = Post::new();
    post.fail(Device::Relay, Trouble::NoAnswer);
    assert_eq!(post.status().roles, Roles { permit: true, ..Roles::default() });
}

#[test]
fn rule_17_armed_needs_a_dead_man_unless_the_site_waives_it() {
    let unsupervised = CONFIG.replace("supervised = true", "supervised = false");
    assert!(Config::parse(&unsupervised).unwrap_err().to_string().contains("would run on if this box died"));
    let status = Post::with(&format!("waive_dead_man = true{unsupervised}")).status();
    assert_eq!((status.mode, status.has_dead_man), (Mode::Armed, false));
}

#[test]
fn rule_17_a_bypass_holds_a_stop_back_only_while_its_key_is_turned() {
    let mut post = Post::new();
    post.tell(Event::Bypass(true));
    post.layer(600, State::Stop, RISING);
    let status = post.status();
    assert_eq!(
        (status.state, status.would_stop, status.roles.permit, status.roles.healthy),
        (State::Warn, true, true, false)
    );
    post.tell(Event::Bypass(false));
    assert_eq!((post.status().state, post.permits()), (State::Stop, false));
}

#[test]
fn rule_17_nothing_is_permitted_or_latched_until_the_key_has_been_read() {
    let mut post = Post::with(&format!("{CONFIG}inputs.bypass = {{ chip = 'chip', line = 1 }}"));
    post.layer(600, State::Stop, RISING);
    assert_eq!((post.permits(), post.status().latch.stop), (false, None));
    post.tell(Event::Bypass(true));
    assert!(post.permits());
}

#[test]
fn rule_18_outputs_stay_closed_only_while_all_make_progress() {
    let mut post = Post::new();
    post.wait(3600.0);
    let status = post.status();
    assert!(status.is_live(post.now) && status.roles_at(post.now).permit);
    assert_eq!(
        status.roles_at(post.now + Duration::from_secs(1)),
        Roles::default(),
        "the guard itself has hung"
    );
    post.health.alive = false;
    post.wait(0.1);
    assert!(!post.status().is_live(post.now) && !post.permits());
}

#[test]
fn rule_19_permit_first_closes_after_a_frame_that_can_be_judged() {
    let mut post = Post::starting(CONFIG, Latch::default());
    for sight in [None, Some(Err(Blindness::Dark))] {
        post.tell(Event::Sight(sight));
        assert!(!post.permits());
    }
    post.see();
    assert!(post.permits());
}

#[test]
fn rule_19_only_three_crashes_within_ten_minutes_are_too_many() {
    let too_many = |minutes: &[u64], ends_well: bool| {
        let folder = tempdir().unwrap();
        let start = |&minute: &u64| {
            let crashes = Crashes::start(folder.path(), Duration::from_secs(60 * minute)).unwrap();
            let too_many = crashes.are_too_many();
            ends_well.then(|| crashes.finish().unwrap());
            too_many
        };
        minutes.iter().map(start).collect::<Vec<_>>().pop().unwrap()
    };
    assert_eq!(
        [
            too_many(&[0, 90, 94, 99], false),
            too_many(&[0, 90, 94, 101], false),
            too_many(&[0, 1, 2, 3], true)
        ],
        [true, false, false]
    );
}

#[test]
fn rule_19_it_is_idle_only_with_no_build_or_after_a_quiet_hour() {
    let mut post = Post::new();
    let is_idle_after = |post: &mut Post, seconds| {
        post.wait(seconds);
        post.guard.is_idle(post.now)
    };
    assert!(is_idle_after(&mut post, 61.0));
    post.layer(1, State::Warmup, Cause::FirstCoats);
    assert_eq!([3500.0, 200.0].map(|seconds| is_idle_after(&mut post, seconds)), [false, true]);
    post.tell(Event::Signal(Signal::Running(true)));
    assert!(!is_idle_after(&mut post, 1.0));
}
