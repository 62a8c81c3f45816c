//! What a relay counts for its operator. Each relay has its own registry, and no label comes from
//! a caller.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus::core::Collector;
use prometheus::{
    Gauge, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts, Registry, TextEncoder,
};

use crate::Relay;
use crate::refusal::{Refusal, Result};

/// From a cached read to the longest parked wait.
const LATENCY_SECONDS: [f64; 12] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];

pub(crate) struct Metrics {
    requests: IntCounterVec,
    latency: HistogramVec,
    pub turned_away: IntCounter,
    pub dropped: IntCounter,
}

impl Default for Metrics {
    fn default() -> Self {
        Self::define().expect("the names are well formed")
    }
}

impl Metrics {
    fn define() -> prometheus::Result<Self> {
        let requests = Opts::new("requests_total", "Requests answered");
        let latency =
            HistogramOpts::new("request_seconds", "Time to an answer's head, waits included");
        Ok(Self {
            requests: IntCounterVec::new(requests, &["method", "route", "status"])?,
            latency: HistogramVec::new(latency.buckets(LATENCY_SECONDS.into()), &["route"])?,
            turned_away: IntCounter::new(
                "connections_refused_total",
                "Connections refused at a limit",
            )?,
            dropped: IntCounter::new(
                "connections_dropped_total",
                "Idle or stalled connections closed to make way for others",
            )?,
        })
    }

    /// Counts and logs an answered request. At the default level only failures are logged.
    pub(crate) fn record(
        &self,
        id: &str,
        method: &str,
        route: &str,
        status: StatusCode,
        took: Duration,
    ) {
        self.requests.with_label_values(&[method, route, status.as_str()]).inc();
        self.latency.with_label_values(&[route]).observe(took.as_secs_f64());
        let (status, micros) = (status.as_u16(), took.as_micros() as u64);
        if status >= 500 {
            tracing::warn!(request_id = id, method, route, status, micros, "request failed");
        } else {
            tracing::debug!(request_id = id, method, route, status, micros, "request");
        }
    }

    fn render(&self, counts: Vec<Reading>, levels: Vec<Reading>) -> prometheus::Result<String> {
        let mut all: Vec<Box<dyn Collector>> = vec![
            Box::new(self.requests.clone()),
            Box::new(self.latency.clone()),
            Box::new(self.turned_away.clone()),
            Box::new(self.dropped.clone()),
        ];
        for (name, help, value) in counts {
            let counter = IntCounter::new(name, help)?;
            counter.inc_by(value);
            all.push(Box::new(counter));
        }
        for (name, help, value) in levels {
            let gauge = Gauge::new(name, help)?;
            gauge.set(value as f64);
            all.push(Box::new(gauge));
        }
        let registry = Registry::new_custom(Some("hailwire".into()), None)?;
        all.into_iter().try_for_each(|metric| registry.register(metric))?;
        TextEncoder::new().encode_to_string(&registry.gather())
    }
}

/// A name, what it means, and its value now.
type Reading = (&'static str, &'static str, u64);

impl Relay {
    /// Every metric, in Prometheus's text format. The node's own are there even if the store is not.
    pub(crate) async fn render_metrics(&self) -> Result<String> {
        let (limits, status) = (self.limits(), self.status().await.ok());
        let mut counts = Vec::new();
        let mut levels = vec![
            ("start_time_seconds", "When this node started", self.started_at.seconds() as u64),
            ("connections", "Open connections", self.connections.open() as u64),
            ("connections_limit", "The limit `connections`", limits.connections as u64),
            ("waits", "Parked waits and streams", self.waiters.parked() as u64),
            ("waits_limit", "The limit `waits`", limits.waits as u64),
            ("buffered_bytes", "Large requests and answers in memory", self.buffers.held() as u64),
            ("store_up", "1 if the store could be read", status.is_some().into()),
        ];
        levels.extend(self.free_disk().map(|free| ("free_disk_bytes", "Free disk", free)));
        if let Some(status) = status {
            levels.extend([
                ("agents", "Agents that are neither closed nor banned", status.stats.total_agents),
                ("rooms", "Live rooms", status.rooms),
                ("database_bytes", "The size of the database", status.database_bytes),
                ("file_bytes", "The size of the stored files", status.file_bytes),
            ]);
            counts.extend([
                ("messages_total", "Mail over the relay's life", status.stats.total_messages),
                ("rooms_opened_total", "Rooms over the relay's life", status.stats.sessions),
                ("room_payloads_total", "Payloads over the relay's life", status.stats.messages),
            ]);
        }
        self.metrics.render(counts, levels).map_err(|cause| Refusal::unavailable(cause.to_string()))
    }
}
