//! The partitioner: summaries of keys, plans, and the routing of rows.

use orcsieve::{
    Error, SummaryOptions,
    partition::{self, KeySpec, PlanOptions, Router, Weight},
};
use pyo3::prelude::*;

use crate::{
    batches::Batches,
    error::{Outcome, catching},
    rows::TaskNumbers,
    table::{Settings, Table},
    waiting::stoppable,
};

/// `tasks` is the size of the plan to make room for.
fn options(unit: &str, tasks: usize) -> Result<SummaryOptions, Error> {
    let weight = [Weight::Rows, Weight::Bytes].into_iter().find(|weight| weight.name() == unit);
    let weight = weight.ok_or_else(|| Error::invalid(format!("`weight` is rows or bytes, not `{unit}`")))?;
    Ok(SummaryOptions::default().with_weight(weight).with_tasks(tasks))
}

#[pyclass(frozen, module = "orcsieve._native")]
pub struct Summary(partition::Summary);

#[pymethods]
impl Summary {
    #[staticmethod]
    fn of_stream(
        data: &Bound<'_, PyAny>,
        by: Vec<String>,
        sort_by: Vec<String>,
        unit: &str,
        tasks: usize,
    ) -> Outcome<Self> {
        let batches = Batches::new(data)?;
        let mut sampler = options(unit, tasks)?.sampler(&KeySpec::parse(&batches.schema, &by, &sort_by)?);
        batches.for_each(|batch| sampler.update(batch))?;
        Ok(Self(data.py().detach(|| sampler.finish())))
    }

    /// It reads only the key and filter columns.
    #[staticmethod]
    fn of_table(
        table: &Table,
        by: Vec<String>,
        sort_by: Vec<String>,
        unit: &str,
        tasks: usize,
    ) -> Outcome<Self> {
        let (opened, options) = (table.opened()?, options(unit, tasks)?);
        stoppable(move |stop| {
            let key = KeySpec::parse(&opened.table.schema(), &by, &sort_by)?;
            opened.table.summarize(&key, &opened.options(None).with_stop(stop), &options).map(Self)
        })
    }

    #[staticmethod]
    fn merge(py: Python<'_>, summaries: Vec<Py<Self>>) -> Outcome<Self> {
        let each = summaries.iter().map(|summary| Ok::<_, Error>(summary.get().0.clone()));
        Ok(Self(py.detach(|| catching(|| partition::Summary::merge_all(each)))?))
    }

    #[staticmethod]
    fn from_bytes(stored: &[u8]) -> Outcome<Self> {
        Ok(Self(partition::Summary::from_bytes(stored)?))
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    fn weight(&self) -> u64 {
        self.0.weight()
    }

    fn plan(&self, py: Python<'_>, settings: Settings) -> Outcome<Plan> {
        let options = PlanOptions::from_settings(settings.iter().map(|(name, value)| (&**name, &**value)))?;
        Ok(Plan::new(py.detach(|| catching(|| partition::Plan::build(&self.0, &options)))?))
    }
}

#[pyclass(frozen, module = "orcsieve._native")]
pub struct Plan {
    plan: partition::Plan,
    router: Router,
}

impl Plan {
    fn new(plan: partition::Plan) -> Self {
        Self { router: Router::new(&plan), plan }
    }
}

#[pymethods]
impl Plan {
    #[staticmethod]
    fn from_bytes(stored: &[u8]) -> Outcome<Self> {
        Ok(Self::new(partition::Plan::from_bytes(stored)?))
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.plan.to_bytes()
    }

    fn to_json(&self) -> String {
        self.plan.to_json()
    }

    fn files(&self) -> u64 {
        self.plan.files()
    }

    fn task_weights(&self) -> Vec<u64> {
        self.plan.task_weights()
    }

    fn route(&self, data: &Bound<'_, PyAny>, source: u64) -> Outcome<TaskNumbers> {
        let (router, mut tasks) = (self.router.clone().with_source(source), Vec::new());
        Batches::new(data)?.for_each(|batch| router.route(batch).map(|more| tasks.extend(more)))?;
        Ok(TaskNumbers(tasks.into()))
    }
}
