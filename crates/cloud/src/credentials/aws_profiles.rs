//! `~/.aws/config` and `~/.aws/credentials`.
//!
//! The library's reader will not do: it takes an unreadable file or an unknown profile for an empty one.

use std::{collections::HashMap, env, path::Path};

use super::{Result, read_file, variable};

/// A setting that is nested in another is called `outer.inner`.
type Section = HashMap<String, String>;

#[derive(Default)]
pub(super) struct Profiles {
    /// By heading, such as `profile dev` or `services local`.
    sections: HashMap<String, Section>,
    /// Where profiles were looked for.
    paths: Vec<String>,
    /// Says so if a variable names a file that is not there.
    pub missing_file: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Profile<'a> {
    pub name: &'a str,
    settings: &'a Section,
}

impl<'a> Profile<'a> {
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.settings.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Also if its value is empty.
    pub fn mentions(&self, key: &str) -> bool {
        self.settings.contains_key(key)
    }
}

#[derive(Clone, Copy)]
enum File {
    Config,
    Credentials,
}

impl Profiles {
    pub fn read() -> Result<Self> {
        let mut profiles = Self::default();
        profiles.read_file(File::Config)?;
        profiles.read_file(File::Credentials)?;
        Ok(profiles)
    }

    pub fn profile<'a>(&'a self, name: &'a str) -> Result<Profile<'a>> {
        let settings = self.sections.get(&format!("profile {name}"));
        let unknown = || format!("there is no AWS profile `{name}` in {}", self.paths.join(" or "));
        Ok(Profile { name, settings: settings.ok_or_else(unknown)? })
    }

    /// `service` is spelled as in the files: `s3`, `sts`, `sso` or `sso_oidc`.
    pub fn endpoint(&self, profile: Profile<'_>, service: &str) -> Result<Option<String>> {
        let general = profile.get("endpoint_url");
        let Some(name) = profile.get("services") else { return Ok(general.map(String::from)) };
        let services = self.sections.get(&format!("services {name}"));
        let services =
            services.ok_or_else(|| format!("there is no [services {name}] in {}", self.paths[0]))?;
        let particular = services.get(&format!("{service}.endpoint_url")).map(String::as_str);
        Ok(particular.or(general).map(String::from))
    }

    pub fn sso_region<'a>(&'a self, profile: Profile<'a>) -> Option<&'a str> {
        let Some(session) = profile.get("sso_session") else { return profile.get("sso_region") };
        self.sections.get(&format!("sso-session {session}"))?.get("sso_region").map(String::as_str)
    }

    fn read_file(&mut self, file: File) -> Result<()> {
        let (name, usual_path) = match file {
            File::Config => ("AWS_CONFIG_FILE", "~/.aws/config"),
            File::Credentials => ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        };
        let chosen_path = variable(name);
        let mut path = chosen_path.clone().unwrap_or_else(|| usual_path.to_owned());
        if let (Some(rest), Some(home)) = (path.strip_prefix("~/"), env::home_dir()) {
            path = home.join(rest).to_string_lossy().into_owned();
        }
        self.paths.push(path.clone());
        // A container's user is often shut out of the whole home folder, and then has nothing set.
        let folder_is_hidden = || Path::new(&path).parent().is_some_and(|folder| !folder.exists());
        if !Path::new(&path).try_exists().unwrap_or_else(|_| chosen_path.is_some() || !folder_is_hidden()) {
            if chosen_path.is_some() {
                self.missing_file = Some(format!("{name} names {path}, which does not exist"));
            }
            return Ok(());
        }
        let content = read_file(&path)?;
        self.parse(&String::from_utf8_lossy(&content), file).map_err(|cause| format!("{path}: {cause}"))
    }

    /// Adds to the sections so far, and overrides their settings.
    fn parse(&mut self, text: &str, file: File) -> Result<()> {
        let mut heading = None;
        // The last setting that is not nested, and how far it is indented.
        let mut outer: Option<(String, usize)> = None;
        for (number, raw_line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let malformed = || format!("line {number} is neither a [heading] nor a `key = value` under one");
            let line = raw_line.trim();
            if line.is_empty() || line.starts_with(['#', ';']) {
                continue;
            }
            if let Some(rest) = line.strip_prefix('[') {
                let name = full_heading(rest.split_once(']').ok_or_else(malformed)?.0, file);
                self.sections.entry(name.clone()).or_default();
                (heading, outer) = (Some(name), None);
                continue;
            }
            let indent = raw_line.len() - raw_line.trim_start().len();
            let parent = outer.as_ref().filter(|(_, outer_indent)| indent > *outer_indent);
            let section =
                heading.as_ref().and_then(|name| self.sections.get_mut(name)).ok_or_else(malformed)?;
            let (key, value) = line.split_once(['=', ':']).ok_or_else(malformed)?;
            let key = key.trim().to_ascii_lowercase();
            // A command may well have a `;` or `#` of its own.
            let value = if key == "credential_process" { value } else { without_comment(value) };
            match parent {
                Some((parent, _)) if section.get(parent).is_some_and(String::is_empty) => {
                    section.insert(format!("{parent}.{key}"), value.trim().to_owned());
                }
                _ => {
                    section.insert(key.clone(), value.trim().to_owned());
                    outer = Some((key, indent));
                }
            }
        }
        Ok(())
    }
}

fn full_heading(heading: &str, file: File) -> String {
    let heading = heading.trim();
    match (file, heading.split_once(char::is_whitespace)) {
        (File::Config, Some((kind, name))) => format!("{kind} {}", name.trim().trim_matches(['"', '\''])),
        (File::Config, None) if heading != "default" => heading.to_owned(),
        _ => format!("profile {heading}"),
    }
}

fn without_comment(value: &str) -> &str {
    let start = [" #", " ;", "\t#", "\t;"].iter().filter_map(|mark| value.find(mark)).min();
    &value[..start.unwrap_or(value.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_read_as_people_write_them() {
        let config = "\u{feff}# mine\r\n[profile default] ; old\r\nRegion=eu-west-1 # near\r\n\
            [ profile  \"my dev\" ]\n  s3 =\n    region = nested\n  region: us-west-2\n  services = local\n\
            aws_access_key_id = old\ncredential_process = sh -c 'a ; b'\n\
            [services local]\ns3 =\n\tendpoint_url = http://127.0.0.1:9000/#x\n[unprefixed]\nregion = none\n";
        let mut profiles = Profiles::default();
        profiles.parse(config, File::Config).unwrap();
        profiles.parse("[my dev]\naws_access_key_id = a=b\n", File::Credentials).unwrap();

        assert_eq!(profiles.profile("default").unwrap().get("region"), Some("eu-west-1"));
        assert!(profiles.profile("unprefixed").is_err());
        let dev = profiles.profile("my dev").unwrap();
        assert_eq!(dev.get("region"), Some("us-west-2"));
        assert_eq!(dev.get("aws_access_key_id"), Some("a=b"));
        assert_eq!(dev.get("credential_process"), Some("sh -c 'a ; b'"));
        assert_eq!(profiles.endpoint(dev, "s3").unwrap().unwrap(), "http://127.0.0.1:9000/#x");
        assert_eq!(profiles.endpoint(dev, "sts").unwrap(), None);
    }
}
