//! The report for a terminal.

use std::fmt;

use gcn_profile::Cost;
use gcn_runtime::Bytes;

use super::report::{CopyRow, KernelRow, Report, milliseconds, percent, total};

pub struct Text<'a> {
    pub report: &'a Report,
    /// How many rows of each table to show.
    pub top: usize,
}

/// What every row begins with. The names come last, since they may be of any length.
fn figures(share: f64, cost: Cost) -> String {
    let (share, time) = (percent(share), milliseconds(cost.seconds));
    format!("{share:>7} {time:>11} {:>8}", cost.count)
}

impl Text<'_> {
    fn kernels(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { report, top } = *self;
        let (shown, rest) = report.kernels.split_at(top.min(report.kernels.len()));
        write!(f, "\n\n  share    total ms launches  kernel")?;
        for row in shown {
            let (name, device) = (&row.kernel.name, report.on_device(row.kernel.device));
            write!(f, "\n{}  {name}{device}", figures(row.share, row.cost()))?;
        }
        let mut sum = |rows: &[KernelRow], name: &str| {
            let share = rows.iter().map(|row| row.share).sum();
            let cost = total(rows.iter().map(KernelRow::cost));
            write!(f, "\n{}  {name}", figures(share, cost))
        };
        if !rest.is_empty() {
            sum(rest, &format!("{} more", rest.len()))?;
        }
        sum(&report.kernels, "total")
    }

    fn copies(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { report, top } = *self;
        let (shown, rest) = report.copies.split_at(top.min(report.copies.len()));
        let width = shown.iter().map(|row| row.object().chars().count());
        let width = width.fold("object".len(), usize::max).min(32);
        let bytes = |cost: Cost| Bytes(cost.bytes).to_string();
        let heading = "  share    total ms   copies       bytes  direction ";
        write!(f, "\n\n{heading}  {:width$}  construct", "object")?;
        for row in shown {
            write!(
                f,
                "\n{} {:>11}  {:10}  {:width$}  {}{}",
                figures(row.share, row.cost),
                bytes(row.cost),
                row.direction(),
                row.object(),
                row.construct(),
                report.on_device(row.item.device)
            )?;
        }
        let mut sum = |rows: &[CopyRow], name: &str| {
            let share = rows.iter().map(|row| row.share).sum();
            let cost = total(rows.iter().map(|row| row.cost));
            write!(f, "\n{} {:>11}  {name}", figures(share, cost), bytes(cost))
        };
        if !rest.is_empty() {
            sum(rest, &format!("{} more", rest.len()))?;
        }
        sum(&report.copies, "total")
    }

    fn findings(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { report, top } = *self;
        if report.findings.is_empty() {
            return write!(f, "\n\nNo needless copies or mappings were found.");
        }
        write!(f, "\n\nFindings, most costly first:")?;
        for (finding, number) in report.findings.iter().take(top).zip(1..) {
            let (text, device) = (&finding.text, report.on_device(finding.item.device));
            let time = milliseconds(finding.cost.seconds);
            write!(f, "\n{number:3}. {text}{device}, {time} ms")?;
            write!(f, "\n     Fix: {}.", finding.advice)?;
        }
        match report.findings.len().saturating_sub(top) {
            0 => Ok(()),
            more => write!(f, "\n     {more} more; --top shows them."),
        }
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report.title())?;
        for note in self.report.notes() {
            write!(f, "\nNote: {note}.")?;
        }
        if !self.report.kernels.is_empty() {
            self.kernels(f)?;
        }
        if !self.report.copies.is_empty() {
            self.copies(f)?;
        }
        self.findings(f)
    }
}
