//! A terminal that closes has to stop a motor, unless `nohup` has said to carry on.

/// Whether the process was started with SIGHUP ignored. Catching the signal would undo that.
pub fn is_ignored() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 == 1)
}
