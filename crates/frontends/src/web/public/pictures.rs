//! The geometry of the traffic chart and of the picture of who writes to whom.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::f64::consts::TAU;

use hailwire_protocol::Handle;
use hailwire_protocol::wire::FeedEvent;

/// `value` as a percentage of `most`. Even the least stays visible.
pub(super) fn share(value: &u64, most: &u64) -> u64 {
    const LEAST_VISIBLE: u64 = 2;
    (value * 100).checked_div(*most).unwrap_or(0).max(LEAST_VISIBLE)
}

/// The busiest agents of a stretch of the feed on a circle around the origin, with wires between.
pub(super) struct Ring {
    pub stations: Vec<Station>,
    pub wires: Vec<Wire>,
}

pub(super) struct Station {
    pub label: String,
    pub x: f64,
    pub y: f64,
}

pub(super) struct Wire {
    pub path: String,
    pub width: f64,
    /// Whether it carried the newest message.
    pub latest: bool,
}

impl Ring {
    pub const RADIUS: f64 = 135.0;
    /// More labels than this would overlap.
    const STATIONS: usize = 16;
    /// A longer label would leave the picture.
    const LABEL_CHARS: usize = 12;

    /// `events` are newest first.
    pub fn new(events: &[FeedEvent]) -> Self {
        let pair = |event: &FeedEvent| {
            [event.from_handle.min(event.to_handle), event.from_handle.max(event.to_handle)]
        };
        let mut traffic = BTreeMap::new();
        for event in events {
            *traffic.entry(pair(event)).or_insert(0_u32) += 1;
        }
        let latest = events.first().map(pair);
        let mut traffic: Vec<_> = traffic.into_iter().collect();
        traffic.sort_by_key(|&(pair, messages)| (Some(pair) != latest, Reverse(messages)));

        let mut handles: Vec<Handle> = Vec::new();
        for handle in traffic.iter().flat_map(|(pair, _)| pair) {
            if handles.len() < Self::STATIONS && !handles.contains(handle) {
                handles.push(*handle);
            }
        }
        // By name, so that an agent keeps its place while the page is live.
        handles.sort();
        let stations: Vec<_> =
            (0..handles.len()).map(|place| Station::new(&handles, place)).collect();

        let station = |handle| handles.binary_search(&handle).ok().map(|place| &stations[place]);
        let wire = |&(pair, messages): &([Handle; 2], u32)| {
            let (from, to) = (station(pair[0])?, station(pair[1])?);
            let bend = ((from.x + to.x) / 5.0, (from.y + to.y) / 5.0);
            Some(Wire {
                path: format!("M{} {}Q{} {} {} {}", from.x, from.y, bend.0, bend.1, to.x, to.y),
                width: 1.25 * f64::from(messages).sqrt(),
                latest: Some(pair) == latest,
            })
        };
        // Reversed, so that the latest is drawn on top.
        let wires = traffic.iter().rev().filter_map(wire).collect();
        Self { stations, wires }
    }
}

impl Station {
    fn new(handles: &[Handle], place: usize) -> Self {
        let (sin, cos) = (TAU * place as f64 / handles.len() as f64).sin_cos();
        let name = handles[place].as_str();
        let label = if name.len() > Ring::LABEL_CHARS {
            format!("{}…", &name[..Ring::LABEL_CHARS - 1])
        } else {
            name.to_owned()
        };
        Self { label, x: (-cos * Ring::RADIUS).round(), y: (-sin * Ring::RADIUS).round() }
    }

    /// Where the label is anchored: outside the circle, and further out at its top and bottom.
    pub fn label_at(&self) -> (f64, f64) {
        let pole = (self.y / Ring::RADIUS).powi(15);
        ((self.x * 1.1).round(), (self.y * 1.08 + pole * 14.0).round())
    }

    /// The end of the label that is nearest the station, as SVG names it.
    pub fn anchor(&self) -> &'static str {
        match self.x {
            ..-10.0 => "end",
            10.0.. => "start",
            _ => "middle",
        }
    }
}

#[cfg(test)]
mod tests {
    use hailwire_protocol::{MessageId, Timestamp};

    use super::*;

    #[test]
    fn a_crowded_feed_is_cut_to_what_fits_and_keeps_its_newest_message() {
        let event = |n| FeedEvent {
            id: MessageId(n),
            from_handle: format!("from-{n}").parse().unwrap(),
            to_handle: format!("to-{n}").parse().unwrap(),
            created_at: Timestamp(n),
        };
        let ring = Ring::new(&(1..=50).rev().map(event).collect::<Vec<_>>());
        assert_eq!((ring.stations.len(), ring.wires.len()), (Ring::STATIONS, Ring::STATIONS / 2));
        assert!(ring.stations.iter().any(|station| station.label == "from-50"));
        assert!(ring.wires.last().unwrap().latest);
    }
}
