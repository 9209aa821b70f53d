//! Keeps secrets out of errors. Servers quote the request that they refuse, tokens and all.

use bytes::Bytes;
use http::Request;
use serde_json::Value;

/// An error's text, up to where S3 or STS starts to repeat the signed request.
pub(crate) fn without_echoed_request(text: &str) -> &str {
    const ECHOES: [&str; 5] =
        ["<Token-", "<CanonicalRequest", "<StringToSign", "<SignatureProvided", "The Canonical String"];
    let end = ECHOES.iter().filter_map(|echo| text.find(echo)).min();
    text[..end.unwrap_or(text.len())].trim_end()
}

/// The code and the message in a token server's refusal of `request`. The rest of `body` is left out.
pub(super) fn reasons(request: &Request<Bytes>, body: &[u8]) -> Vec<String> {
    const MAX_CHARACTERS: usize = 400;
    let reasons = match serde_json::from_slice(body) {
        Ok(json) => json_reasons(&json),
        Err(_) => xml_reasons(&String::from_utf8_lossy(body)),
    };
    let secrets = secrets_in(request);
    let printable = |reason: String| {
        let masked = secrets.iter().fold(reason, |text, secret| text.replace(secret, "..."));
        without_echoed_request(&masked).chars().take(MAX_CHARACTERS).collect()
    };
    reasons.into_iter().map(printable).collect()
}

fn json_reasons(json: &Value) -> Vec<String> {
    const PLACES: [&str; 7] =
        ["/error", "/code", "/Code", "/error_description", "/error/message", "/message", "/Message"];
    PLACES.iter().filter_map(|place| json.pointer(place)?.as_str()).map(String::from).collect()
}

fn xml_reasons(xml: &str) -> Vec<String> {
    let content = |tag| Some(xml.split_once(tag)?.1.split_once("</")?.0.to_owned());
    ["<Code>", "<Message>"].into_iter().filter_map(content).collect()
}

/// The values of the headers, form fields and JSON members that are named like secrets.
fn secrets_in(request: &Request<Bytes>) -> Vec<String> {
    let mut fields: Vec<(String, String)> = match serde_json::from_slice(request.body()) {
        Ok(Value::Object(members)) => {
            members.into_iter().filter_map(|(name, value)| Some((name, value.as_str()?.to_owned()))).collect()
        }
        _ => url::form_urlencoded::parse(request.body()).into_owned().collect(),
    };
    for (name, value) in request.headers() {
        let value = String::from_utf8_lossy(value.as_bytes());
        fields.push((name.to_string(), value.trim_start_matches("Bearer ").to_owned()));
    }
    fields.retain(|(name, value)| {
        let name = name.to_ascii_lowercase();
        !value.is_empty() && ["token", "secret", "authorization"].iter().any(|end| name.ends_with(end))
    });
    fields.into_iter().map(|(_, value)| value).collect()
}
