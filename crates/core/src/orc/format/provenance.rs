//! Which program wrote a file.

use super::proto;

/// Our writer's id. None is registered for it, and Apache ORC's readers take an unknown one to have
/// none of the faults that they work around for others.
pub(crate) const ORCSIEVE_WRITER_ID: u32 = u32::MAX;

/// How our writer's software version starts. orc-rust takes the same id.
pub(crate) const ORCSIEVE_SOFTWARE: &str = "orcsieve ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Program {
    /// Apache ORC's Java library, or Hive from 0.14 on.
    Java,
    Cpp,
    Presto,
    /// scritchley/orc.
    Go,
    Trino,
    Cudf,
    Orcsieve,
    /// Neither an id nor a version: Hive up to 0.13, or cuDF up to 23.12.
    Anonymous,
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct Provenance {
    pub program: Program,
    pub writer_id: u32,
    /// Counts the faults that the program had fixed.
    pub version: u32,
    pub software: Option<String>,
}

impl Provenance {
    pub fn of(postscript: &proto::PostScript, footer: &proto::Footer) -> Self {
        let has_metadata = |name| footer.metadata.iter().any(|item| item.name() == name);
        let program = match footer.writer {
            // For the sake of old Hive, these two can leave out their id and give a version of Java's.
            None if has_metadata("trino.writer.version") => Program::Trino,
            None if has_metadata("presto.writer.version") => Program::Presto,
            None if postscript.writer_version() == 0 => Program::Anonymous,
            None | Some(0) => Program::Java,
            Some(1) => Program::Cpp,
            Some(2) => Program::Presto,
            Some(3) => Program::Go,
            Some(4) => Program::Trino,
            Some(5) => Program::Cudf,
            Some(ORCSIEVE_WRITER_ID) if footer.software_version().starts_with(ORCSIEVE_SOFTWARE) => {
                Program::Orcsieve
            }
            Some(_) => Program::Unknown,
        };
        Self {
            program,
            writer_id: footer.writer(),
            version: postscript.writer_version(),
            software: footer.software_version.clone(),
        }
    }

    /// The three numbers of a software version such as `1.7.4-SNAPSHOT`.
    pub fn release(&self) -> Option<[u32; 3]> {
        let mut numbers = self.software.as_ref()?.split(['.', '-']).map(|part| part.parse().ok());
        Some([numbers.next()??, numbers.next()??, numbers.next()??])
    }

    /// Whether its time zones are those of `java.util.TimeZone`. Our writer follows Java's.
    pub fn has_java_zones(&self) -> bool {
        matches!(self.program, Program::Java | Program::Anonymous | Program::Orcsieve)
    }

    /// The program, with its release if the file names it.
    pub fn name(&self) -> String {
        let program = match self.program {
            Program::Java | Program::Anonymous => "Apache ORC Java",
            Program::Cpp => "Apache ORC C++",
            Program::Presto => "Presto",
            Program::Go => "scritchley/orc",
            Program::Trino => "Trino",
            Program::Cudf => "cuDF",
            Program::Orcsieve | Program::Unknown => {
                return self.software.clone().unwrap_or_else(|| format!("writer {}", self.writer_id));
            }
        };
        match &self.software {
            Some(software) => format!("{program} {software}"),
            None => program.to_owned(),
        }
    }
}
