//! Counts and sizes as people read and type them.

use indicatif::HumanCount;

const UNITS: [&str; 5] = ["kB", "MB", "GB", "TB", "PB"];

/// `1,234,567`.
pub fn count(number: u64) -> String {
    HumanCount(number).to_string()
}

/// `1 row`, `1,200 rows`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `26.9 MB`, in powers of 1,000.
pub fn bytes(size_bytes: u64) -> String {
    let (mut size, mut text) = (size_bytes as f64, format!("{size_bytes} B"));
    for unit in UNITS {
        if size < 999.95 {
            break;
        }
        size /= 1000.0;
        text = format!("{size:.1} {unit}");
    }
    text
}

/// `6.2%`; nothing out of nothing is 0%.
pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// Parses a flag's size. `MB` is 1,000,000 bytes; `MiB` and a bare `M` are 1,048,576.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let wrong = || "expected a size such as 4096, 64KiB, 500MB or 1.5G".to_owned();
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number: f64 = number.trim().parse().map_err(|_| wrong())?;
    let factor = match unit.as_bytes() {
        [] | [b'b'] => 1.0,
        [prefix, rest @ ..] => {
            let power = (1..).zip(b"kmgt").find(|(_, letter)| *letter == prefix).ok_or_else(wrong)?.0;
            match rest {
                b"b" => 1000_f64.powi(power),
                b"" | b"i" | b"ib" => 1024_f64.powi(power),
                _ => return Err(wrong()),
            }
        }
    };
    format!("{:.0}", number * factor).parse().map_err(|_| wrong())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_shown_in_powers_of_1000() {
        let shown = [0, 999, 1000, 999_949, 999_950, 26_939_342].map(bytes);
        assert_eq!(shown, ["0 B", "999 B", "1.0 kB", "999.9 kB", "1.0 MB", "26.9 MB"]);
    }

    #[test]
    fn sizes_are_parsed_with_either_kind_of_unit() {
        let parsed = ["0", "12B", "64KiB", "500 mb", "1.5G"].map(|text| parse_bytes(text).unwrap());
        assert_eq!(parsed, [0, 12, 65_536, 500_000_000, 1_610_612_736]);
        for wrong in ["", "MB", "-1", "1x", "1kbit", "nan", "99999999999T"] {
            assert!(parse_bytes(wrong).is_err(), "{wrong}");
        }
    }
}
