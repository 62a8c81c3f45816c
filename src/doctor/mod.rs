//! `hailwire doctor`: checks a relay from outside, with no account, and says what to fix.

mod checks;

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::commands::{Failure, LOCAL, Options};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    /// It works, but not as it should.
    Warn,
    Fail,
}

/// The result of one check.
#[derive(Debug, Serialize)]
struct Check {
    name: &'static str,
    verdict: Verdict,
    found: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<String>,
}

#[derive(Serialize)]
struct Report {
    checks: Vec<Check>,
}

impl Check {
    fn ok(name: &'static str, found: impl Into<String>) -> Self {
        Self { name, verdict: Verdict::Ok, found: found.into(), advice: None }
    }

    fn fail(name: &'static str, found: impl ToString, advice: impl Into<String>) -> Self {
        Self { name, verdict: Verdict::Fail, found: found.to_string(), advice: Some(advice.into()) }
    }

    fn warn(name: &'static str, found: impl ToString, advice: impl Into<String>) -> Self {
        Self { verdict: Verdict::Warn, ..Self::fail(name, found, advice) }
    }

    fn lines(&self) -> String {
        let mark = match self.verdict {
            Verdict::Ok => "ok",
            Verdict::Warn => "warn",
            Verdict::Fail => "FAIL",
        };
        let advice = self.advice.iter().map(|advice| format!("{:22}{advice}\n", ""));
        let found = hailwire_client::printable_line(&self.found);
        format!("{mark:6}{:16}{found}\n{}", self.name, advice.collect::<String>())
    }
}

/// Prints a line for each check, and fails if any of them did.
pub(crate) async fn run(options: &Options) -> Result<()> {
    let client = options.settings()?.unregistered()?.anonymous().with_patience(Duration::ZERO);
    let report = Report { checks: checks::all(&client).await };
    options.output().show(&report, || report.checks.iter().map(Check::lines).collect())?;
    if report.checks.iter().any(|check| check.verdict == Verdict::Fail) {
        return Err(Failure::Shown(LOCAL).into());
    }
    Ok(())
}
