//! A profile's `credential_process`.
//!
//! The library's own knows no single quotes, and takes an expiry that it cannot read for none.

use reqsign_aws_v4::Credential;
use serde_json::Value;

use super::{Result, host::run};

pub(super) async fn fetch(command: &str) -> Result<Credential> {
    // Windows has backslashes in its paths, where a shell would take them for escapes.
    let words = shlex::split(&if cfg!(windows) { command.replace('\\', r"\\") } else { command.to_owned() });
    let words: Vec<&str> = words.iter().flatten().map(String::as_str).collect();
    let (program, arguments) = words.split_first().ok_or("credential_process has an unclosed quote")?;
    let output = run(program, arguments).await?;
    if !output.success() {
        return Err(format!("its credential_process, {program}, ended with exit code {}", output.status));
    }
    parse(&output.stdout).map_err(|fault| format!("its credential_process, {program}, printed {fault}"))
}

fn parse(printed: &[u8]) -> Result<Credential> {
    let json: Value = serde_json::from_slice(printed).map_err(|_| "no JSON")?;
    if json["Version"] != 1 {
        return Err("no `\"Version\": 1`".to_owned());
    }
    let text = |name: &str| json[name].as_str().filter(|text| !text.is_empty()).map(String::from);
    let expiry = || text("Expiration")?.parse().ok();
    Ok(Credential {
        access_key_id: text("AccessKeyId").ok_or("no AccessKeyId")?,
        secret_access_key: text("SecretAccessKey").ok_or("no SecretAccessKey")?,
        session_token: text("SessionToken"),
        expires_in: match json["Expiration"] {
            Value::Null => None,
            _ => Some(expiry().ok_or("an Expiration that is not like 2030-01-31T12:00:00Z")?),
        },
    })
}
