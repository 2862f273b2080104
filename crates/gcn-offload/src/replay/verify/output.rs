//! Compares what two runs of a kernel printed.

use std::collections::HashMap;

/// Describes the first difference. Threads print in no fixed order, so with `has_threads` the same
/// lines in another order are no difference.
pub fn compare(recorded: &[u8], replayed: &[u8], has_threads: bool) -> Option<String> {
    let [mut a, mut b] = [recorded, replayed].map(numbered_lines);
    if has_threads {
        (a, b) = (unmatched(&a, &b), unmatched(&b, &a));
    }
    let text = |lines: &[Line<'_>], place: usize| lines.get(place).map(|line| line.1.to_vec());
    let place = (0..a.len().max(b.len())).find(|&place| text(&a, place) != text(&b, place))?;
    let show = |lines: &[Line<'_>]| match lines.get(place) {
        Some((number, text)) => format!("{:?} in line {number}", String::from_utf8_lossy(text)),
        None => "nothing".to_owned(),
    };
    Some(format!(
        "output: recorded {}, replayed {}",
        show(&a),
        show(&b)
    ))
}

type Line<'a> = (usize, &'a [u8]);

fn numbered_lines(text: &[u8]) -> Vec<Line<'_>> {
    (1..)
        .zip(text.split_inclusive(|&byte| byte == b'\n'))
        .collect()
}

/// The `lines` that find no partner among `others`.
fn unmatched<'a>(lines: &[Line<'a>], others: &[Line<'a>]) -> Vec<Line<'a>> {
    let mut spare = HashMap::<&[u8], isize>::new();
    for (_, text) in others {
        *spare.entry(text).or_default() += 1;
    }
    let is_alone = |(_, text): &Line<'a>| {
        let count = spare.entry(text).or_default();
        *count -= 1;
        *count < 0
    };
    lines.iter().copied().filter(is_alone).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_matters_only_without_threads() {
        assert_eq!(compare(b"a\nb\n", b"b\na\n", true), None);
        assert_eq!(
            compare(b"a\nb\n", b"b\na\n", false).unwrap(),
            r#"output: recorded "a\n" in line 1, replayed "b\n" in line 1"#
        );
    }

    #[test]
    fn a_repeated_line_is_counted() {
        assert_eq!(
            compare(b"a\nb\na\n", b"b\na\n", true).unwrap(),
            r#"output: recorded "a\n" in line 3, replayed nothing"#
        );
    }
}
