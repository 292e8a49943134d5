//! The options of the commands whose result is findings.

use super::{Status, console};
use crate::base::source::Span;
use crate::base::text::printable;
use crate::diagnostic::{Report, Severity, machine, sarif, text};

#[derive(Clone, Copy, clap::ValueEnum)]
enum FindingsFormat {
    Text,
    Json,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(clap::Args)]
pub struct Judging {
    /// Add the worker-node checks of the CIS Kubernetes Benchmark
    #[arg(long)]
    pub cis: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// How to print the findings
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output_format: FindingsFormat,
}

impl Judging {
    /// Prints the findings and gives the exit status. `subject` is what was judged, such as "3 hosts",
    /// and `extent` says more about it, or is empty. `input` is the place of findings about the whole run.
    pub(super) fn conclude(
        &self,
        report: &Report,
        subject: &str,
        extent: &str,
        input: &Span,
    ) -> anyhow::Result<Status> {
        match self.output_format {
            FindingsFormat::Text => {
                let mut summary =
                    format!("Checked {}: {}\n", printable(subject), text::tally(report));
                if !extent.is_empty() {
                    summary = format!("{extent}\n{summary}");
                }
                console::print_styled(&(text::render(report) + &summary))?;
            }
            FindingsFormat::Json => console::print_json(&machine::json(report))?,
            FindingsFormat::Sarif => {
                console::print_json(&sarif::log(report, input))?;
                let (total, most) = (report.total(), sarif::MOST_RESULTS);
                if total > most {
                    console::warn(format_args!(
                        "the log has only the {most} gravest of {total} findings, since GitHub takes no more; `--output-format json` has all"
                    ));
                }
            }
            FindingsFormat::Github => console::print(&machine::github(report))?,
        }
        let fails_strictly = self.strict && report.count(Severity::Warning) > 0;
        if report.has_errors() || fails_strictly {
            Ok(Status::Faulty)
        } else {
            Ok(Status::Clean)
        }
    }
}
