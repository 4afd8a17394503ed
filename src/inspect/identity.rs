//! Keeps each part's number through the build.
//!
//! Each cell remembers the part that first held it, and a number is at *home* in the group that has most of its
//! cells. A group takes the lowest number that is at home in it, or a new one. So merged parts go by the older
//! number and get their own back if they come apart, and the largest piece of a split keeps the number.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::{Deserialize, Serialize};

use crate::grid::{Cell, Grid, Layout};

/// Where exposures show that a part has left a cell for this long, the next part there is another one.
const GONE_AFTER_LAYERS: u8 = 25;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Trace {
    id: Option<u32>,
    empty_for: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Identities {
    traces: Grid<Trace>,
    /// No number is given out twice.
    last_id: u32,
}

impl Identities {
    pub(super) fn has_held(&self, layout: Layout, cell: Cell) -> bool {
        self.traces.layout() == layout && self.traces[cell].id.is_some()
    }

    /// A number for each group. Unless the groups are `complete`, a part that is missing may only be hidden.
    pub(super) fn assign(&mut self, layout: Layout, groups: &[Vec<Cell>], complete: bool) -> Vec<u32> {
        if self.traces.layout() != layout {
            *self = Self { traces: Grid::filled(layout, Trace::default()), last_id: 0 };
        }
        let mut votes: BTreeMap<u32, BTreeMap<usize, usize>> = BTreeMap::new();
        for (group, cells) in groups.iter().enumerate() {
            for id in cells.iter().filter_map(|&cell| self.traces[cell].id) {
                *votes.entry(id).or_default().entry(group).or_default() += 1;
            }
        }
        let home = |votes: BTreeMap<usize, usize>| votes.into_iter().min_by_key(|&(_, cells)| Reverse(cells));
        let homes: BTreeMap<u32, usize> =
            votes.into_iter().filter_map(|(id, votes)| Some((id, home(votes)?.0))).collect();
        let mut ids = vec![None; groups.len()];
        homes.iter().for_each(|(&id, &group)| _ = ids[group].get_or_insert(id));

        for cell in layout.cells().filter(|_| complete) {
            self.traces[cell].empty_for = GONE_AFTER_LAYERS.min(self.traces[cell].empty_for + 1);
        }
        let mut number = |(group, cells): (usize, &Vec<Cell>)| {
            let id = ids[group].unwrap_or(self.last_id + 1);
            self.last_id = self.last_id.max(id);
            for &cell in cells {
                let first = self.traces[cell].id.filter(|first| homes[first] == group);
                self.traces[cell] = Trace { id: first.or(Some(id)), empty_for: 0 };
            }
            id
        };
        let ids = groups.iter().enumerate().map(&mut number).collect();
        for cell in layout.cells() {
            if self.traces[cell].empty_for == GONE_AFTER_LAYERS {
                self.traces[cell].id = None;
            }
        }
        ids
    }
}
