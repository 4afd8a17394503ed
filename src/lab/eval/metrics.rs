//! The figures that both papers use. ERROR, part and deformed are the positive classes.

use std::{collections::HashSet, iter::Sum, ops::Add};

use image::{GrayImage, Luma};

/// A figure that is not defined for the cases at hand is NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Confusion {
    pub true_positives: f64,
    pub false_positives: f64,
    pub false_negatives: f64,
    pub true_negatives: f64,
}

impl Confusion {
    /// Each case is the truth, then the answer.
    pub fn of(cases: impl IntoIterator<Item = (bool, bool)>) -> Self {
        let mut counts = [[0_u64; 2]; 2];
        cases.into_iter().for_each(|(truth, answer)| counts[usize::from(truth)][usize::from(answer)] += 1);
        let [[true_negatives, false_positives], [false_negatives, true_positives]] =
            counts.map(|row| row.map(|count| count as f64));
        Self { true_positives, false_positives, false_negatives, true_negatives }
    }

    /// With the two classes exchanged.
    fn mirrored(self) -> Self {
        Self {
            true_positives: self.true_negatives,
            false_positives: self.false_negatives,
            false_negatives: self.false_positives,
            true_negatives: self.true_positives,
        }
    }

    pub fn positives(self) -> f64 {
        self.true_positives + self.false_negatives
    }

    pub fn total(self) -> f64 {
        self.positives() + self.mirrored().positives()
    }

    pub fn errors(self) -> f64 {
        self.false_positives + self.false_negatives
    }

    pub fn accuracy(self) -> f64 {
        1.0 - self.errors() / self.total()
    }

    pub fn precision(self) -> f64 {
        self.true_positives / (self.true_positives + self.false_positives)
    }

    pub fn recall(self) -> f64 {
        self.true_positives / self.positives()
    }

    pub fn false_positive_rate(self) -> f64 {
        1.0 - self.mirrored().recall()
    }

    pub fn f1(self) -> f64 {
        2.0 * self.true_positives / (2.0 * self.true_positives + self.errors())
    }

    pub fn mcc(self) -> f64 {
        let Self { true_positives: tp, false_positives: fp, false_negatives: fn_, true_negatives: tn } = self;
        (tp * tn - fp * fn_) / ((tp + fp) * (tp + fn_) * (tn + fp) * (tn + fn_)).sqrt()
    }

    pub fn iou(self) -> f64 {
        self.true_positives / (self.true_positives + self.errors())
    }

    pub fn mean_iou(self) -> f64 {
        self.iou().midpoint(self.mirrored().iou())
    }

    /// Each class's IoU, weighted by its share of the truth.
    pub fn weighted_iou(self) -> f64 {
        [self, self.mirrored()].iter().map(|class| class.iou() * class.positives()).sum::<f64>()
            / self.total()
    }
}

impl Add for Confusion {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            true_positives: self.true_positives + other.true_positives,
            false_positives: self.false_positives + other.false_positives,
            false_negatives: self.false_negatives + other.false_negatives,
            true_negatives: self.true_negatives + other.true_negatives,
        }
    }
}

impl Sum for Confusion {
    fn sum<I: Iterator<Item = Self>>(each: I) -> Self {
        each.fold(Self::default(), Add::add)
    }
}

/// The confusion at each threshold that makes a difference, from above the highest score down to the lowest.
pub struct Curve(pub Vec<(f32, Confusion)>);

impl Curve {
    /// Each case is the truth, then the score.
    pub fn of(cases: impl IntoIterator<Item = (bool, f32)>) -> Self {
        let mut cases: Vec<_> = cases.into_iter().collect();
        cases.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        let mut confusion = Confusion::of(cases.iter().map(|&(truth, _)| (truth, false)));
        let mut points = vec![(f32::INFINITY, confusion)];
        for tied in cases.chunk_by(|a, b| a.1 == b.1) {
            let passed = Confusion::of(tied.iter().map(|&(truth, _)| (truth, true)));
            confusion = confusion + passed;
            confusion.false_negatives -= passed.true_positives;
            confusion.true_negatives -= passed.false_positives;
            points.push((tied[0].1, confusion));
        }
        Self(points)
    }

    /// With scores of `threshold` and above as positive.
    pub fn at(&self, threshold: f32) -> Confusion {
        self.0[self.0.partition_point(|&(score, _)| score >= threshold) - 1].1
    }

    /// The threshold that gives the highest F1.
    pub fn best_threshold(&self) -> f32 {
        self.0.iter().max_by(|a, b| a.1.f1().total_cmp(&b.1.f1())).map_or(0.0, |&(threshold, _)| threshold)
    }

    /// The area under the ROC curve. Ties count half.
    pub fn auc(&self) -> f64 {
        let strip = |[(_, a), (_, b)]: &[(f32, Confusion); 2]| {
            (b.false_positive_rate() - a.false_positive_rate()) * a.recall().midpoint(b.recall())
        };
        self.0.array_windows().map(strip).sum()
    }
}

/// How well the outlines of two masks agree, to within `tolerance` pixels.
pub fn boundary_f1(truth: &GrayImage, answer: &GrayImage, tolerance: f64) -> f64 {
    let [truth, answer] = [truth, answer].map(outline);
    let steps = -tolerance as i64..=tolerance as i64;
    let offsets = steps.clone().flat_map(|x| steps.clone().map(move |y| (x, y)));
    let offsets: Vec<_> = offsets.filter(|&(x, y)| (x as f64).hypot(y as f64) <= tolerance).collect();
    let share_near = |own: &HashSet<(i64, i64)>, other: &HashSet<(i64, i64)>| {
        let is_near =
            |(x, y): &&(i64, i64)| offsets.iter().any(|offset| other.contains(&(x + offset.0, y + offset.1)));
        own.iter().filter(is_near).count() as f64 / own.len() as f64
    };
    if truth.is_empty() || answer.is_empty() {
        return f64::from(truth == answer);
    }
    2.0 / (share_near(&answer, &truth).recip() + share_near(&truth, &answer).recip())
}

/// The white pixels that have a black neighbour.
fn outline(mask: &GrayImage) -> HashSet<(i64, i64)> {
    let by_black = |x: u32, y: u32| {
        let beside = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
        beside.iter().any(|&(x, y)| mask.get_pixel_checked(x, y) == Some(&Luma([0])))
    };
    let on_outline = mask.enumerate_pixels().filter(|&(x, y, grey)| grey[0] > 0 && by_black(x, y));
    on_outline.map(|(x, y, _)| (x.into(), y.into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallnet_papers_worked_example() {
        let example = Confusion {
            true_positives: 90.0,
            false_positives: 4.0,
            true_negatives: 1.0,
            false_negatives: 5.0,
        };
        let percent =
            [example.accuracy(), example.f1(), example.mcc()].map(|figure| (100.0 * figure).round());
        assert_eq!(percent, [91.0, 95.0, 14.0]);
        assert_eq!(example.false_positive_rate(), 0.8);
        assert_eq!(
            (example.mean_iou(), example.weighted_iou()),
            (f64::midpoint(90.0 / 99.0, 0.1), (95.0 * 90.0 / 99.0 + 0.5) / 100.0)
        );
    }

    #[test]
    fn auc_is_the_share_of_pairs_in_the_right_order() {
        let cases: Vec<(bool, f32)> =
            (0..200_u32).map(|n| (n % 3 == 0, (n * n % 17 + u32::from(n % 3 == 0) * 4) as f32)).collect();
        let class = |truth: bool| cases.iter().filter(move |case| case.0 == truth).map(|case| case.1);
        let pairs: Vec<f64> = class(true)
            .flat_map(|a| class(false).map(move |b| f64::from(a > b).midpoint(f64::from(a >= b))))
            .collect();
        let curve = Curve::of(cases.clone());
        assert!((curve.auc() - pairs.iter().sum::<f64>() / pairs.len() as f64).abs() < 1e-12);
        assert_eq!(curve.at(8.0), Confusion::of(cases.iter().map(|&(truth, score)| (truth, score >= 8.0))));
    }

    #[test]
    fn an_outline_matches_only_within_the_tolerance() {
        let from = |left: u32| GrayImage::from_fn(40, 10, |x, _| Luma([u8::from(x >= left)]));
        assert_eq!([12, 13, 40].map(|left| boundary_f1(&from(10), &from(left), 2.0)), [1.0, 0.0, 0.0]);
    }
}
