//! Compares classifiers on the same cases. Squares and parts are both reported this way.

use anyhow::Result;
use image::RgbImage;

use super::{
    distinct,
    metrics::{Confusion, Curve},
    report::{Line, MOST_SHOWN, Report, percent},
};

/// A plot needs no more points than this.
const PLOTTED: usize = 400;

pub(super) struct Case<'a, Place> {
    pub truth: bool,
    pub split: &'a str,
    /// Where its picture is to be found.
    pub place: Place,
    /// One for each classifier. The last is the plain baseline's.
    pub scores: Vec<f32>,
}

pub(super) struct Comparison<'a, Place> {
    pub names: &'a [String],
    pub cases: Vec<&'a Case<'a, Place>>,
    thresholds: Vec<f32>,
}

impl<'a, Place> Comparison<'a, Place> {
    /// Nets are cut at 0.5. The baseline has no such point, so it gets the threshold that suits these cases best.
    pub fn new(names: &'a [String], cases: Vec<&'a Case<'a, Place>>) -> Self {
        let mut comparison = Self { names, cases, thresholds: vec![0.5; names.len()] };
        comparison.thresholds[names.len() - 1] = comparison.curve(names.len() - 1, |_| true).best_threshold();
        comparison
    }

    fn curve(&self, classifier: usize, counts: impl Fn(&Case<Place>) -> bool) -> Curve {
        Curve::of(
            self.cases.iter().filter(|case| counts(case)).map(|case| (case.truth, case.scores[classifier])),
        )
    }

    /// The confusion and the AUC of one classifier, on the cases that count.
    pub fn score(&self, classifier: usize, counts: impl Fn(&Case<Place>) -> bool) -> (Confusion, f64) {
        let curve = self.curve(classifier, counts);
        (curve.at(self.thresholds[classifier]), curve.auc())
    }

    fn row(&self, name: &str, classifier: usize, counts: impl Fn(&Case<Place>) -> bool) -> Vec<String> {
        let (each, auc) = self.score(classifier, counts);
        let shares =
            [each.accuracy(), each.precision(), each.recall(), each.f1(), each.mcc(), auc].map(percent);
        let counts = [each.true_positives, each.false_negatives, each.false_positives, each.true_negatives];
        [name.into()].into_iter().chain(shares).chain(counts.map(|count| count.to_string())).collect()
    }

    fn table(report: &mut Report, first: &str, rows: impl IntoIterator<Item = Vec<String>>) {
        report.table(
            &[first, "Accuracy", "Precision", "Recall", "F1", "MCC", "AUC", "TP", "FN", "FP", "TN"],
            rows,
        );
    }

    pub fn overall(&self, report: &mut Report) {
        let rows =
            self.names.iter().enumerate().map(|(classifier, name)| self.row(name, classifier, |_| true));
        Self::table(report, "Classifier", rows);
    }

    /// `shown` gives a case's picture and what it is called.
    pub fn details(
        &self,
        report: &mut Report,
        shown: impl Fn(&Place) -> Result<(RgbImage, String)>,
    ) -> Result<()> {
        let first = &self.names[0];
        let splits = distinct(self.cases.iter().map(|case| case.split));
        Self::table(
            report,
            first,
            splits.iter().map(|&split| self.row(split, 0, |case| case.split == split)),
        );

        report.confusion(first, ["faulty", "sound"], self.score(0, |_| true).0);

        let lines = |point: fn(Confusion) -> (f64, f64)| -> Vec<Line> {
            let line = |(classifier, name): (usize, &String)| {
                let curve = self.curve(classifier, |_| true).0;
                // Denser at the start, where a ROC curve turns.
                let at = (0..=PLOTTED).map(|step| (curve.len() - 1) * step.pow(3) / PLOTTED.pow(3));
                (name.clone(), at.map(|index| point(curve[index].1)).collect())
            };
            self.names.iter().enumerate().map(line).collect()
        };
        report.plot(
            "ROC",
            ["False-positive rate", "Recall"],
            &lines(|each| (each.false_positive_rate(), each.recall())),
        )?;
        report.plot(
            "Precision and recall",
            ["Recall", "Precision"],
            &lines(|each| (each.recall(), each.precision())),
        )?;

        let worst = |truth: bool| {
            let mut wrong: Vec<_> = self
                .cases
                .iter()
                .filter(|case| case.truth == truth && (case.scores[0] >= 0.5) != truth)
                .collect();
            wrong.sort_by(|a, b| (b.scores[0] - 0.5).abs().total_cmp(&(a.scores[0] - 0.5).abs()));
            wrong.into_iter().take(MOST_SHOWN / 2)
        };
        let picture = |case: &&Case<Place>| {
            let ((picture, name), mistake) =
                (shown(&case.place)?, if case.truth { "missed" } else { "false alarm" });
            Ok((picture, [name, format!("{mistake}, score {:.2}", case.scores[0])]))
        };
        let pictures: Vec<_> = worst(true).chain(worst(false)).map(picture).collect::<Result<_>>()?;
        report.sheet(&format!("The worst mistakes of {first}"), &pictures)
    }
}
