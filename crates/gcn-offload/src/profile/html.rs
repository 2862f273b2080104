//! The report as one page that needs no other file. The templates escape all that is not theirs.

use gcn_profile::{Cost, Item, Place};
use gcn_runtime::Bytes;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::listing::{AnnotatedFile, Annotations, Listing};
use super::report::{KernelRow, Report, milliseconds, percent, total};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

struct Page<'a> {
    report: &'a Report,
    listing: Listing<'a>,
}

pub fn page(report: &Report) -> Markup {
    let listing = Listing::of(report);
    let page = Page { report, listing };
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (report.title()) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (report.title()) }
                @if report.command.len() > 1 { p { code { (report.command.join(" ")) } } }
                @for note in report.notes() { p .note { "Note: " (note) "." } }
                (page.findings())
                (page.kernels())
                (page.copies())
                @for (path, file) in &page.listing.0 { (source(path, file)) }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    }
}

fn heading(numbers: &[&str], texts: &[&str]) -> Markup {
    html! {
        thead { tr {
            @for name in numbers { th .number { button { (name) } } }
            @for name in texts { th { button { (name) } } }
        } }
    }
}

/// The cells that both tables begin with.
fn figures(share: f64, cost: Cost) -> Markup {
    html! {
        td .number .bar data-value=(share) style={ "--share: " (percent(share)) } {
            (percent(share))
        }
        td .number data-value=(cost.seconds) { (milliseconds(cost.seconds)) }
        td .number data-value=(cost.count) { (cost.count) }
    }
}

fn bytes(cost: Cost) -> Markup {
    html! { td .number data-value=(cost.bytes) { (Bytes(cost.bytes)) } }
}

fn total_figures(cost: Cost) -> Markup {
    html! { td .number { "total" } td .number { (milliseconds(cost.seconds)) } td .number { (cost.count) } }
}

/// Advice marks directives and clauses with backquotes.
fn with_code(text: &str) -> Markup {
    html! {
        @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

impl Page<'_> {
    fn link(&self, text: &str, place: Option<&Place>, device: usize) -> Markup {
        html! {
            @match place.and_then(|place| self.listing.anchor(place)) {
                Some(anchor) => a href={ "#" (anchor) } { (text) },
                None => (text),
            }
            (self.report.on_device(device))
        }
    }

    fn link_to_construct(&self, text: &str, item: &Item) -> Markup {
        self.link(text, item.place(), item.device)
    }

    fn findings(&self) -> Markup {
        html! {
            h2 { "Findings" }
            @if self.report.findings.is_empty() {
                p { "No needless copies or mappings were found." }
            }
            ol #findings {
                @for finding in &self.report.findings {
                    li {
                        (self.link_to_construct(&finding.text, &finding.item))
                        ", " (milliseconds(finding.cost.seconds)) " ms"
                        .advice { "Fix: " (with_code(&finding.advice)) "." }
                    }
                }
            }
        }
    }

    fn kernels(&self) -> Markup {
        let rows = &self.report.kernels;
        html! {
            h2 { "Kernels" }
            table #kernels .sortable {
                (heading(&["share", "total ms", "launches"], &["kernel"]))
                tbody {
                    @for row @ KernelRow { kernel, .. } in rows {
                        tr {
                            (figures(row.share, row.cost()))
                            td title=(kernel.symbol) {
                                (self.link(&kernel.name, kernel.place.as_ref(), kernel.device))
                            }
                        }
                    }
                }
                tfoot { tr { (total_figures(total(rows.iter().map(KernelRow::cost)))) td {} } }
            }
        }
    }

    fn copies(&self) -> Markup {
        let rows = &self.report.copies;
        let all = total(rows.iter().map(|row| row.cost));
        html! {
            h2 { "Copies" }
            table #copies .sortable {
                (heading(
                    &["share", "total ms", "copies", "bytes", "unchanged"],
                    &["direction", "object", "construct"],
                ))
                tbody {
                    @for row in rows {
                        tr {
                            (figures(row.share, row.cost))
                            (bytes(row.cost))
                            (bytes(row.unchanged))
                            td { (row.direction()) }
                            td { (row.object()) }
                            td { (self.link_to_construct(row.construct(), &row.item)) }
                        }
                    }
                }
                tfoot { tr {
                    (total_figures(all))
                    (bytes(all))
                    (bytes(total(rows.iter().map(|row| row.unchanged))))
                    td colspan="3" {}
                } }
            }
        }
    }
}

fn annotations(of_line: &Annotations<'_>) -> Markup {
    let kernels = total(of_line.kernels.iter().map(|row| row.cost()));
    let copies = total(of_line.copies.iter().map(|row| row.cost));
    html! {
        @if kernels.count > 0 {
            .cost {
                "kernel: " (milliseconds(kernels.seconds)) " ms, "
                (percent(of_line.kernels.iter().map(|row| row.share).sum())) " of all"
            }
        }
        @if copies.count > 0 {
            .cost { "copies: " (milliseconds(copies.seconds)) " ms, " (Bytes(copies.bytes)) }
        }
        @for finding in &of_line.findings { .finding { (finding.text) } }
    }
}

fn source(path: &str, file: &AnnotatedFile<'_>) -> Markup {
    let (lines, failure) = file.excerpt(path);
    html! {
        h2 { code { (path) } }
        @if let Some(failure) = failure { p .note { "This file cannot be shown: " (failure) "." } }
        table .source {
            @for (&number, text) in &lines {
                @let of_line = file.annotations.get(&number);
                @let follows_gap = !lines.contains_key(&number.wrapping_sub(1));
                tr id=[of_line.map(|_| file.anchor(number))] .gap[follows_gap] {
                    td .number { (number) }
                    td { pre { (text) } @if let Some(of_line) = of_line { (annotations(of_line)) } }
                }
            }
        }
    }
}
