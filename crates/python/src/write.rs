//! A write job, from an Arrow stream, a scan or files.

use std::{
    env,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use orcsieve::{
    Error, ErrorKind, Result, ScanOptions, WriterOptions, parse_schema,
    write::{Buffered, Input, Job, Mode, Report, TableInput, Target},
};
use orcsieve_inputs::{FileInput, Files, Format, InputOptions, read_column};
use orcsieve_sql::SqlFilter;
use pyo3::prelude::*;

use crate::{
    batches::Batches,
    error::Outcome,
    table::{Settings, Table, file_system},
    waiting::Running,
};

/// The arguments of `orcsieve.write` that make its job.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct JobSettings {
    #[pyo3(default)]
    tasks: Option<usize>,
    #[pyo3(default)]
    target_file_bytes: Option<u64>,
    #[pyo3(default)]
    tolerance: Option<f64>,
    #[pyo3(default)]
    partition_by: Option<Vec<String>>,
    #[pyo3(default)]
    sort_by: Vec<String>,
    mode: String,
    #[pyo3(default)]
    bloom: Option<Vec<String>>,
    #[pyo3(default)]
    writer: Settings,
    #[pyo3(default)]
    memory_bytes: Option<usize>,
    #[pyo3(default)]
    threads: Option<usize>,
    #[pyo3(default)]
    run_id: Option<String>,
    unbucketed: bool,
    #[pyo3(default)]
    allow_rounding: bool,
}

impl JobSettings {
    fn into_job(self) -> Result<Job> {
        let mut job = match (self.tasks, self.target_file_bytes) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid("give `tasks` or `target_file_bytes`, not both"));
            }
            (Some(tasks), None) => Job::tasks(tasks),
            (None, Some(size_bytes)) => Job::target_file_bytes(size_bytes),
            (None, None) => Job::default(),
        };
        job = job.with_sort_columns(self.sort_by).with_mode(match self.mode.as_str() {
            "error" => Mode::Error,
            "append" => Mode::Append,
            "overwrite-partitions" => Mode::OverwritePartitions,
            other => {
                let cause = format!("`mode` is error, append or overwrite-partitions, not `{other}`");
                return Err(Error::invalid(cause));
            }
        });
        let mut writer = WriterOptions::default();
        for (name, value) in &self.writer {
            writer = writer.with_setting(name, value)?;
        }
        if let Some(columns) = self.bloom {
            writer = writer.with_bloom_filters(columns);
        }
        if let Some(tolerance) = self.tolerance {
            job = job.with_tolerance(tolerance);
        }
        if let Some(columns) = self.partition_by {
            job = job.with_partition_columns(columns);
        }
        if let Some(memory_bytes) = self.memory_bytes {
            job = job.with_memory_bytes(memory_bytes);
        }
        if let Some(threads) = self.threads {
            job = job.with_threads(threads);
        }
        if let Some(id) = self.run_id {
            job = job.with_run_id(id);
        }
        if self.unbucketed {
            job = job.with_unbucketed_target();
        }
        Ok(job.with_writer_options(writer).with_rounding_allowed(self.allow_rounding))
    }
}

/// The arguments of `orcsieve.write` that say how to read files.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct FileSettings {
    input_format: Option<String>,
    delimiter: Option<char>,
    null: Vec<String>,
    date_format: Vec<String>,
    blank_rows: Option<String>,
    unescape_formulas: Option<bool>,
    allow_rounding: bool,
}

impl FileSettings {
    fn into_options(self) -> Result<InputOptions> {
        let mut options = InputOptions::default()
            .with_null_words(self.null)
            .with_date_formats(self.date_format)
            .with_rounding_allowed(self.allow_rounding);
        options = match self.input_format.as_deref() {
            None => options,
            Some("csv") => options.with_format(Format::Csv),
            Some("jsonl") => options.with_format(Format::JsonLines),
            Some("parquet") => options.with_format(Format::Parquet),
            Some(other) => {
                return Err(Error::invalid(format!(
                    "`input_format` is csv, jsonl or parquet, not `{other}`"
                )));
            }
        };
        options = match self.blank_rows.as_deref() {
            None => options,
            Some(what @ ("keep" | "skip")) => options.with_blank_rows_kept(what == "keep"),
            Some(other) => {
                return Err(Error::invalid(format!("`blank_rows` is keep or skip, not `{other}`")));
            }
        };
        if let Some(delimiter) = self.delimiter {
            let byte =
                u8::try_from(delimiter).ok().filter(|byte| byte.is_ascii() && !b"\"\r\n".contains(byte));
            let cause = "`delimiter` is one ASCII character, other than a quote or a line end";
            options = options.with_delimiter(byte.ok_or_else(|| Error::invalid(cause))?);
        }
        if let Some(unescape) = self.unescape_formulas {
            options = options.with_formulas_unescaped(unescape);
        }
        Ok(options)
    }
}

/// The fields of `orcsieve.WriteReport`, and what to warn of.
#[derive(IntoPyObject)]
struct Written {
    rows: u64,
    files: Vec<(String, u32, u64, u64)>,
    imbalance: f64,
    replaced_files: usize,
    removed_rows: u64,
    added_columns: Vec<String>,
    resumed: bool,
    warning: Option<String>,
}

impl From<Report> for Written {
    fn from(report: Report) -> Self {
        Self {
            rows: report.rows(),
            imbalance: report.imbalance(),
            files: report
                .files
                .into_iter()
                .map(|file| (file.path, file.task, file.rows, file.size_bytes))
                .collect(),
            replaced_files: report.replaced_files,
            removed_rows: report.removed_rows,
            added_columns: report.added_columns,
            resumed: report.resumed,
            warning: report.index_warning,
        }
    }
}

#[pyclass(frozen, module = "orcsieve._native")]
pub struct Write {
    job: Job,
    folder: PathBuf,
    is_dry_run: bool,
    /// What the input may hold, besides the job's memory.
    input_bytes: usize,
    /// For the scans of a table as the input. The job hears of a cancel only when rows come.
    stop: Arc<AtomicBool>,
}

impl Write {
    /// Locks the folder, which comes before an input is listed, as that may lie in it.
    fn target(&self, py: Python<'_>) -> Outcome<Option<Target>> {
        let target = py.detach(|| (!self.is_dry_run).then(|| Target::open(&self.folder)).transpose())?;
        if let Some(recovery) = target.as_ref().and_then(Target::recovery) {
            py.import("warnings")?.call_method1("warn", (recovery.to_string(),))?;
        }
        Ok(target)
    }

    fn run(
        &self,
        py: Python<'_>,
        target: Option<Target>,
        open: impl FnOnce(&mut Job) -> Result<Box<dyn Input>> + Send + 'static,
    ) -> Outcome<Written> {
        let (mut job, folder) = (self.job.clone(), self.folder.clone());
        let running = Running::start(move || {
            let input = open(&mut job)?;
            match target {
                Some(target) => job.run(&*input, target),
                None => job.dry_run(&*input, folder),
            }
        })?;
        let cancel = || {
            self.job.monitor().cancel();
            self.stop.store(true, Ordering::Relaxed);
        };
        Ok(running.wait_or_cancel(py, cancel)?.into())
    }
}

#[pymethods]
impl Write {
    #[new]
    fn new(folder: PathBuf, settings: JobSettings, is_dry_run: bool) -> Outcome<Self> {
        let input_bytes = settings.memory_bytes.unwrap_or(Job::DEFAULT_MEMORY_BYTES) / 4;
        Ok(Self { job: settings.into_job()?, folder, is_dry_run, input_bytes, stop: Arc::default() })
    }

    /// The stream is read on the caller's thread, to which its producer may be tied.
    fn stream(&self, data: &Bound<'_, PyAny>) -> Outcome<Written> {
        let (py, batches) = (data.py(), Batches::new(data)?);
        let target = self.target(py)?;
        let spill_folder = if self.is_dry_run { env::temp_dir() } else { self.folder.clone() };
        let mut rows = Buffered::new(&batches.schema, self.input_bytes, &spill_folder)?;
        // A stream may come only once, so whatever can be refused without its rows is refused first.
        py.detach(|| self.job.dry_run(&rows, &self.folder))?;
        batches.for_each(|batch| rows.push(batch))?;
        self.run(py, target, |_| Ok(Box::new(rows)))
    }

    fn table(&self, py: Python<'_>, table: &Table, limit: Option<u64>) -> Outcome<Written> {
        let (source, input_bytes, stop) = (table.source.clone(), self.input_bytes, self.stop.clone());
        self.run(py, self.target(py)?, move |_| {
            let opened = source.open()?;
            opened.table.refuse_absent_columns().map_err(|error| error.at("`schema`"))?;
            let mut options = opened.options(None).with_memory_bytes(input_bytes).with_stop(stop);
            if let Some(limit) = limit {
                options = options.with_limit(limit);
            }
            Ok(Box::new(TableInput::new(opened.table, &options)))
        })
    }

    fn delete(&self, py: Python<'_>, sql: &str) -> Outcome<Written> {
        let filter = SqlFilter::parse(sql)?.with_column_reader(read_column);
        let options = ScanOptions::default().with_memory_bytes(self.input_bytes).with_stop(self.stop.clone());
        let folder = self.folder.to_string_lossy().into_owned();
        self.run(py, self.target(py)?, move |_| Ok(Box::new(filter.rows_to_keep(&folder, &options)?)))
    }

    fn files(
        &self,
        py: Python<'_>,
        paths: Vec<String>,
        storage_options: Settings,
        schema: Option<&str>,
        settings: FileSettings,
    ) -> Outcome<Written> {
        let given = schema.map(parse_schema).transpose()?;
        let mut options = settings.into_options()?.with_file_system(file_system(&paths, &storage_options));
        let folder = self.folder.clone();
        self.run(py, self.target(py)?, move |job| {
            if let Some(given) = given {
                *job = job.clone().with_input_types(given.fields().iter().map(|field| field.name()));
                options = options.with_schema(given);
            }
            let files = Files::list(&paths, &options)?;
            if files.is_empty() {
                return Err(
                    Error::new(ErrorKind::Unsupported, "nothing to write: it is empty").at(paths.join(", "))
                );
            }
            let format = options.format_of(&files)?;
            if format == Format::Orc {
                return Err(Error::invalid("to write an ORC table's rows, pass `orcsieve.scan(path)`"));
            }
            let options = options.with_table_schema(job.survey(&folder, format != Format::Parquet)?);
            Ok(Box::new(FileInput::open(files, format, &options)?))
        })
    }
}
