use serde_json::{Value, json};

use super::mock::{Cloud, FAR_FUTURE};

const OBJECT: &str = "gs://bucket/people.orc";
const FILE: (&str, &str) = ("GOOGLE_APPLICATION_CREDENTIALS", "account.json");
const TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:jwt";

/// The machine has an account, which a wrong choice would fall to.
fn cloud() -> Cloud {
    let cloud = Cloud::start();
    cloud.answer("/machine", 200, token("machine"));
    cloud.answer("/iam", 200, json!({"accessToken": "impersonated", "expireTime": FAR_FUTURE}));
    cloud
}

fn token(name: &str) -> Value {
    json!({"access_token": name, "expires_in": 3600})
}

fn external_account(cloud: &Cloud, source: Value) -> Value {
    json!({
        "type": "external_account", "audience": "pool", "subject_token_type": TOKEN_TYPE,
        "token_url": format!("{}/sts", cloud.url), "credential_source": source,
    })
}

fn impersonation_url(cloud: &Cloud) -> Value {
    json!(format!("{}/iam/serviceAccounts/reader@example:generateAccessToken", cloud.url))
}

#[test]
fn an_external_account_takes_its_token_from_a_file_a_url_or_a_program() {
    let cloud = cloud();
    cloud.answer("/sts", 200, token("federated"));
    cloud.home.write("token", "hush-file\n");
    cloud.answer("/issuer", 200, json!({"value": "hush-url"}));
    let printed =
        json!({"version": 1, "success": true, "token_type": TOKEN_TYPE, "id_token": "hush-program"});
    cloud.home.write("printed", printed.to_string());
    let format = json!({"type": "json", "subject_token_field_name": "value"});
    for (source, subject) in [
        (json!({"file": "token"}), "hush-file"),
        (json!({"url": format!("{}/issuer", cloud.url), "format": format}), "hush-url"),
        (json!({"executable": {"command": "cat printed"}}), "hush-program"),
    ] {
        cloud.home.write(FILE.1, external_account(&cloud, source).to_string());
        let variables = [FILE, ("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1")];
        assert_eq!(cloud.reader(OBJECT, &variables), "Bearer federated");
        let [exchange] = &cloud.requests("/sts")[..] else { panic!("not one exchange") };
        assert!(exchange.body.contains(&format!("subject_token={subject}&")));
    }
    cloud.refuses(OBJECT, &[FILE], 1, "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES must be set");

    let mut account = external_account(&cloud, json!({"file": "token"}));
    account["service_account_impersonation_url"] = impersonation_url(&cloud);
    cloud.home.write(FILE.1, account.to_string());
    assert_eq!(cloud.reader(OBJECT, &[FILE]), "Bearer impersonated");
    assert_eq!(cloud.requests("/iam")[0].identity(), "Bearer federated");
}

#[test]
fn a_gcloud_login_comes_before_the_machine() {
    const LOGIN: &str = ".config/gcloud/application_default_credentials.json";
    let cloud = cloud();
    assert_eq!(cloud.reader(OBJECT, &[]), "Bearer machine");

    cloud.answer("/oauth", 200, token("user"));
    let user = json!({
        "type": "authorized_user", "client_id": "gcloud", "client_secret": "hush", "refresh_token": "hush",
        "token_uri": format!("{}/oauth", cloud.url),
    });
    cloud.home.write(LOGIN, user.to_string());
    assert_eq!(cloud.reader(OBJECT, &[]), "Bearer user");

    let account = json!({
        "type": "impersonated_service_account", "source_credentials": user,
        "service_account_impersonation_url": impersonation_url(&cloud),
    });
    cloud.home.write(LOGIN, account.to_string());
    assert_eq!(cloud.reader(OBJECT, &[]), "Bearer impersonated");

    cloud.home.write(LOGIN, "hush");
    cloud.refuses(OBJECT, &[], 2, "gcloud's application default login: its content is not JSON");
    assert_eq!(cloud.reader(OBJECT, &[("GOOGLE_SKIP_SIGNATURE", "true")]), "");
}

#[test]
fn an_account_that_cannot_be_used_is_an_error() {
    let cloud = cloud();
    let key = json!({"type": "service_account", "private_key": "hush"}).to_string();
    cloud.refuses(OBJECT, &[FILE], 2, "GOOGLE_APPLICATION_CREDENTIALS: cannot read account.json");
    cloud.refuses(OBJECT, &[(FILE.0, &key)], 2, "a file's content is given where its path is needed");
    cloud.refuses(OBJECT, &[("GOOGLE_SERVICE_ACCOUNT_KEY", &json!(key).to_string())], 2, "not a JSON object");

    cloud.home.write("token", "hush-file");
    cloud.answer("/sts", 400, json!({"error": "invalid_grant", "error_description": "hush-file is stale"}));
    for (account, code, cause) in [
        (json!({"type": "other"}), 2, "the type `other`, which is not supported"),
        (json!({"type": "service_account", "private_key": "hush"}), 2, "missing field"),
        (json!({"type": "external_account"}), 1, "missing field `audience`"),
        (external_account(&cloud, json!({"file": "gone"})), 1, "cannot read gone"),
        (external_account(&cloud, json!({"file": "token"})), 1, "invalid_grant: ... is stale"),
    ] {
        cloud.home.write(FILE.1, account.to_string());
        cloud.refuses(OBJECT, &[FILE], code, cause);
    }
}
