//! Markdown tables that also read well on a terminal.

use std::fmt;

/// What stands in place of a figure.
pub const MISSING: &str = "-";

/// The first column holds labels, and the others figures.
pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        Self(vec![headings.iter().map(|&text| text.into()).collect()])
    }

    pub fn push(&mut self, cells: impl Into<Vec<String>>) {
        self.0.push(cells.into());
    }

    /// Drops the columns in which every figure is missing.
    pub fn without_blank_columns(mut self) -> Self {
        for column in (1..self.0[0].len()).rev() {
            if self.0[1..].iter().all(|row| row[column] == MISSING) {
                for row in &mut self.0 {
                    row.remove(column);
                }
            }
        }
        self
    }

    pub fn has_figures(&self) -> bool {
        self.0.len() > 1 && self.0[0].len() > 1
    }

    fn width(&self, column: usize) -> usize {
        let widths = self.0.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or_default()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: Vec<_> = (0..self.0[0].len()).map(|at| self.width(at)).collect();
        for (number, row) in self.0.iter().enumerate() {
            write!(f, "| {:1$} |", row[0], widths[0])?;
            for (cell, &width) in row.iter().zip(&widths).skip(1) {
                write!(f, " {cell:>width$} |")?;
            }
            if number == 0 {
                write!(f, "\n|{}|", "-".repeat(widths[0] + 2))?;
                for width in &widths[1..] {
                    write!(f, "{}:|", "-".repeat(width + 1))?;
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// `value` to three significant digits, or as a whole number if it has more.
pub fn significant(value: f64) -> String {
    let limits = [99.95, 9.995, 0.9995, 0.09995];
    let decimals = limits.iter().filter(|&&limit| value < limit).count();
    format!("{value:.decimals$}")
}

pub fn duration(seconds: f64) -> String {
    let (scale, unit) = match seconds {
        ..1e-6 => (1e9, "ns"),
        1e-6..1e-3 => (1e6, "µs"),
        1e-3..1.0 => (1e3, "ms"),
        _ => (1.0, "s"),
    };
    format!("{} {unit}", significant(seconds * scale))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up() {
        let mut table = Table::new(&["Row", "Time"]);
        table.push(["first".into(), duration(1.234e-6)]);
        table.push(["2".into(), duration(0.15)]);
        let expected = "\
| Row   |    Time |
|-------|--------:|
| first | 1.23 µs |
| 2     |  150 ms |
";
        assert_eq!(table.to_string(), expected);
    }
}
