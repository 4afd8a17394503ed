//! What a press means. It counts when the button is let go, so a stuck one means nothing (rule 14).

use std::time::Duration;

use super::Page;

/// For what cannot be taken back.
const HOLD: Duration = Duration::from_secs(2);
const STUCK: Duration = Duration::from_secs(10);
/// Then the panel shows the state again.
const PAGE_TIME: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    NextPage,
    Acknowledge,
    IgnorePart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wish {
    Acknowledge,
    IgnorePart,
    NewBuild,
}

#[derive(Default)]
pub struct Buttons {
    page: Page,
    turned: Duration,
    pressed: [Option<Duration>; 3],
}

impl Buttons {
    pub fn page(&self, now: Duration) -> Page {
        if now - self.turned < PAGE_TIME { self.page } else { Page::State }
    }

    /// Shows the state, and forgets presses that began while the panel showed something else.
    pub fn interrupt(&mut self) {
        *self = Self::default();
    }

    pub fn interrupt_only(&mut self, button: Button) {
        self.pressed[button as usize] = None;
    }

    pub fn change(&mut self, button: Button, down: bool, now: Duration) -> Option<Wish> {
        let since = std::mem::replace(&mut self.pressed[button as usize], down.then_some(now));
        let held = since.map(|since| now - since).filter(|&held| !down && held < STUCK)?;
        let page = self.page(now);
        match (button, page) {
            (Button::NextPage, _) => {
                let pages = [Page::State, Page::Trend, Page::Devices, Page::NewBuild];
                (self.page, self.turned) = (pages[(page as usize + 1) % pages.len()], now);
                None
            }
            (Button::Acknowledge, Page::State) => Some(Wish::Acknowledge),
            (Button::Acknowledge, Page::NewBuild) if held >= HOLD => {
                self.interrupt();
                Some(Wish::NewBuild)
            }
            (Button::IgnorePart, Page::State) if held >= HOLD => Some(Wish::IgnorePart),
            _ => None,
        }
    }
}
