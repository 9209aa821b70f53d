//! `io.orcsieve.FileTask`, which holds a task as core's bytes.

use jni::{
    Env,
    objects::{JByteArray, JObjectArray},
};
use orcsieve::FileTask;

use crate::{
    batch,
    guard::{Result, internal, natives},
    rows::Rows,
    storage::{read_entry, write_entry},
    types::write_schema,
    wire::{Reader, Writer},
};

pub fn to_java<'local>(env: &mut Env<'local>, task: &FileTask) -> Result<JByteArray<'local>> {
    Ok(env.byte_array_from_slice(&task.to_bytes()?)?)
}

fn from_java(env: &Env, task: &JByteArray) -> Result<FileTask> {
    Ok(FileTask::from_bytes(&env.convert_byte_array(task)?)?)
}

fn changed(task: FileTask, change: &mut Reader) -> Result<FileTask> {
    Ok(match change.text()?.as_str() {
        "split" => task.with_split(change.number()?..change.number()?),
        "schema_match" => task.with_schema_match(change.text()?.parse()?),
        "row_groups" => task.with_row_groups(change.list(Reader::number)?),
        "rows_left_out" => task.with_rows_left_out(change.list(Reader::number)?),
        "first_row" => task.with_first_row(change.number()?),
        other => return Err(internal(format!("a task has no {other}"))),
    })
}

natives! {
    fn taskCreate(env, _, file: JByteArray<'local>) -> JByteArray<'local> {
        let file = read_entry(&mut Reader::new(env, &file)?)?;
        to_java(env, &FileTask::new(file))
    }

    fn taskChange(env, _, task: JByteArray<'local>, change: JByteArray<'local>) -> JByteArray<'local> {
        let task = changed(from_java(env, &task)?, &mut Reader::new(env, &change)?)?;
        to_java(env, &task)
    }

    fn taskWithConstants(env, _, task: JByteArray<'local>, row: JObjectArray<'local>) -> JByteArray<'local> {
        let task = from_java(env, &task)?.with_constants(Rows::exact(env, &row)?.batch)?;
        to_java(env, &task)
    }

    fn taskDescribe(env, _, task: JByteArray<'local>) -> JByteArray<'local> {
        let (task, mut output) = (from_java(env, &task)?, Writer::default());
        write_entry(&mut output, task.file()).number(task.split().start).number(task.split().end);
        output.list(task.row_groups().as_slice(), |to, groups| to.list(groups, |to, group| to.number(*group)));
        if let Some(row) = task.constants() {
            write_schema(&mut output, &row.schema())?;
        }
        output.to_java(env)
    }

    fn taskConstants(env, _, task: JByteArray<'local>) -> JObjectArray<'local> {
        let row = from_java(env, &task)?.constants().cloned();
        batch::to_java(env, row.ok_or_else(|| internal("the task has no constants"))?, false)
    }
}
