//! Lowers the limits to what this machine can keep, so that those shown in force are true.

use anyhow::Result;
use hailwire_protocol::Limits;

use super::ServeOptions;
use crate::data_folder::DataFolder;

/// For the store, the log and the runtime.
const OWN_DESCRIPTORS: usize = 64;
/// For files and webhooks under way, of which the limit `buffers` and the couriers allow no more.
const TRANSFER_DESCRIPTORS: usize = 1536;
/// By default one sender may take at most this part of the disk.
const SENDERS_PER_DISK: u64 = 4;
/// But always enough for a couple of the largest files.
const LEAST_ALLOWANCE_MIB: u64 = 256;

/// Raises the process's limit on descriptors, and adds to `options` the limits that must fall.
pub(super) fn fit(options: &mut ServeOptions) -> Result<()> {
    let limits = options.limits()?;
    let descriptors = rlimit::increase_nofile_limit(u64::MAX)?.try_into().unwrap_or(usize::MAX);
    let connections = connections_within(descriptors);
    if connections < limits.connections {
        tracing::info!(
            "the limit `connections` is {connections}, because the system allows this process \
             {descriptors} open files: for more, raise `ulimit -Hn` or LimitNOFILE"
        );
        // Parked calls must leave connections for the sends that will wake them.
        let waits = limits.waits.min(connections - connections / 8);
        options.limit.extend([format!("connections={connections}"), format!("waits={waits}")]);
    }
    if options.database_url.is_none()
        && let Some(allowance) = limits.stored_bytes
        && limits.stored_bytes == Limits::default().stored_bytes
    {
        let folder = std::path::absolute(DataFolder::locate(options.data.as_deref())?.path())?;
        let disk = folder.ancestors().find_map(|path| fs4::total_space(path).ok());
        let share = disk.map(|disk| ((disk / SENDERS_PER_DISK) >> 20).max(LEAST_ALLOWANCE_MIB));
        if let Some(mebibytes) = share.filter(|share| *share < allowance.bytes() >> 20) {
            options.limit.push(format!("stored_bytes={mebibytes}MiB"));
        }
    }
    Ok(())
}

/// A connection has at most one file open, and only so many can.
fn connections_within(descriptors: usize) -> usize {
    let spare = descriptors.saturating_sub(OWN_DESCRIPTORS);
    (spare / 2).max(spare.saturating_sub(TRANSFER_DESCRIPTORS)).max(1)
}
