use serde_json::{Value, json};

use super::mock::{Cloud, FAR_FUTURE, MANY, rows};

const OBJECT: &str = "s3://bucket/people.orc";
const DEV: (&str, &str) = ("AWS_PROFILE", "dev");
const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "VARIABLE"), ("AWS_SECRET_ACCESS_KEY", "hush")];
const ROLE: &str = "arn:aws:iam::123456789012:role/reader";
const SSO_PROFILE: &str = "[profile dev]\nsso_session = work\nsso_account_id = 123456789012\nsso_role_name = Reader\n\
    s3 =\n  max_concurrent_requests = 4\n[sso-session work]\nsso_region = eu-north-1\nsso_start_url = http://127.0.0.1/start\n";
/// Named by the SHA-1 of the session's name.
const SSO_LOGIN: &str = ".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json";

/// The instance has a role, which a wrong choice would fall to.
fn cloud_with(config: &str) -> Cloud {
    let cloud = Cloud::start();
    cloud.home.write(".aws/config", config);
    cloud.answer("/machine/latest/api/token", 200, "hush-machine");
    cloud.answer("/machine/latest/meta-data/iam/security-credentials/", 200, "own");
    cloud.answer("/machine/latest/meta-data/iam/security-credentials/own", 200, temporary("MACHINE"));
    cloud
}

/// In the form of an instance, a container and a process at once.
fn temporary(key: &str) -> Value {
    json!({
        "Version": 1, "Code": "Success", "AccessKeyId": key, "SecretAccessKey": "hush",
        "Token": "hush-session", "SessionToken": "hush-session", "Expiration": FAR_FUTURE,
    })
}

fn assumed(action: &str, key: &str) -> String {
    format!(
        "<Response><{action}Result><Credentials><AccessKeyId>{key}</AccessKeyId><SecretAccessKey>hush</SecretAccessKey>\
         <SessionToken>hush-role</SessionToken><Expiration>{FAR_FUTURE}</Expiration></Credentials></{action}Result></Response>"
    )
}

/// Prints the file `printed`, and adds a line to `runs`.
fn cloud_with_process(printed: impl ToString) -> Cloud {
    let cloud =
        cloud_with("[profile dev]\ncredential_process = sh -c 'echo >> runs ; cat \"$0\"' \"my keys\"\n");
    cloud.home.write("my keys", printed.to_string());
    cloud
}

#[test]
fn variables_come_before_profiles_and_the_machine_comes_last() {
    let cloud = cloud_with("[default]\nregion = eu-west-1\n[profile dev]\nregion = ap-south-1\n");
    assert_eq!(cloud.reader(OBJECT, &[]), "MACHINE in eu-west-1");

    let keys =
        |name: &str| format!("[{name}]\naws_access_key_id = {name}-key\naws_secret_access_key = hush\n");
    cloud.home.write(".aws/credentials", keys("default") + &keys("dev"));
    assert_eq!(cloud.reader(OBJECT, &[]), "default-key in eu-west-1");
    assert_eq!(cloud.reader(OBJECT, &[DEV]), "dev-key in ap-south-1");
    assert_eq!(cloud.reader(OBJECT, &[DEV, ("AWS_REGION", "us-west-2")]), "dev-key in us-west-2");
    assert_eq!(cloud.reader(OBJECT, &[DEV, KEYS[0], KEYS[1]]), "VARIABLE in ap-south-1");
    assert_eq!(cloud.reader(OBJECT, &[DEV, ("AWS_SKIP_SIGNATURE", "true")]), "");

    cloud.home.write("other", keys("dev").replace("dev-key", "other-key"));
    assert_eq!(
        cloud.reader(OBJECT, &[DEV, ("AWS_SHARED_CREDENTIALS_FILE", "~/other")]),
        "other-key in ap-south-1"
    );
}

#[test]
fn a_profile_gives_the_endpoint() {
    let mut cloud = cloud_with("");
    cloud.unset = &["AWS_ENDPOINT_URL"];
    let general = format!("[default]\nendpoint_url = {}/store/general\n", cloud.url);
    let particular =
        format!("{general}services = ours\n[services ours]\ns3 =\n  endpoint_url = {}/store/s3\n", cloud.url);
    for (config, path) in [(general, "/store/general/bucket"), (particular, "/store/s3/bucket")] {
        cloud.home.write(".aws/config", config);
        assert_eq!(cloud.reader(OBJECT, &KEYS), "VARIABLE in us-east-1");
        assert!(!cloud.requests(path).is_empty());
    }
}

#[test]
fn a_profile_that_cannot_be_used_is_an_error() {
    let role = format!("role_arn = {ROLE}");
    for (settings, cause) in [
        ("region = eu-west-1", "the AWS profile `dev` has no credentials"),
        ("aws_secret_access_key = hush", "aws_secret_access_key is set without aws_access_key_id"),
        ("aws_access_key_id =", "aws_access_key_id is set without a value"),
        ("aws_secret_access_key hush", "config: line 2 is neither"),
        ("source_profile = other", "source_profile is set without role_arn"),
        ("sso_session = work", "sso_session is set without sso_account_id"),
        ("login_session = me", "login_session is not supported"),
        (&role, "role_arn needs just one of"),
        (&format!("{role}\nsource_profile = gone"), "there is no AWS profile `gone`"),
        (&format!("{role}\nsource_profile = dev"), "goes in a circle"),
        (&format!("{role}\nsource_profile = bare\n[profile bare]"), "`bare` has no credentials"),
        (&format!("{role}\ncredential_source = Environment"), "whose variables are not set"),
        (&format!("{role}\nmfa_serial = 1"), "mfa_serial is not supported"),
    ] {
        cloud_with(&format!("[profile dev]\n{settings}\n")).refuses(OBJECT, &[DEV], 2, cause);
    }
    cloud_with("[default]\naws_access_key_id = A\n").refuses(OBJECT, &[], 2, "without aws_secret_access_key");

    let cloud = cloud_with("");
    cloud.home.write(".aws/credentials/is-a-folder", "");
    cloud.refuses(OBJECT, &[], 2, "cannot read");
}

#[test]
fn variables_that_cannot_be_used_are_an_error() {
    let cloud = cloud_with("");
    for (variable, cause) in [
        (DEV, "there is no AWS profile `dev` in "),
        (KEYS[1], "AWS_SECRET_ACCESS_KEY is set without AWS_ACCESS_KEY_ID"),
        (("AWS_ACCESS_KEY_ID", ""), "AWS_ACCESS_KEY_ID is set, but empty"),
        (("AWS_SESSION_TOKEN", "hush"), "AWS_SESSION_TOKEN is set without"),
        (("AWS_ROLE_ARN", ROLE), "without AWS_WEB_IDENTITY_TOKEN_FILE"),
        (("AWS_WEB_IDENTITY_TOKEN_FILE", "token"), "without AWS_ROLE_ARN"),
        (("AWS_CONFIG_FILE", "gone"), "AWS_CONFIG_FILE names gone, which does not exist"),
        (("AWS_EC2_METADATA_DISABLED", "true"), "no AWS credentials are set"),
        (("AWS_ENDPOINT_URL", "127.0.0.1:9"), "the S3 endpoint is not an http"),
    ] {
        cloud.refuses(OBJECT, &[variable], 2, cause);
    }
    cloud.refuses(
        OBJECT,
        &[KEYS[0], KEYS[1], ("AWS_SESSION_TOKEN", "hush\n")],
        1,
        "token is empty, or has a line break",
    );
}

#[test]
fn roles_are_assumed_in_a_chain() {
    let cloud = cloud_with(&format!(
        "[profile dev]\nrole_arn = {ROLE}\nsource_profile = middle\nexternal_id = ours\nregion = eu-west-1\n\
         [profile middle]\nrole_arn = {ROLE}-gate\nsource_profile = base\n\
         [profile base]\naws_access_key_id = BASE\naws_secret_access_key = hush\n"
    ));
    cloud.answer("/sts", 503, "");
    cloud.answer("/sts", 200, assumed("AssumeRole", "MIDDLE0000000000"));
    cloud.answer("/sts", 200, assumed("AssumeRole", "READER0000000000"));
    assert_eq!(cloud.reader(OBJECT, &[DEV]), "READER0000000000 in eu-west-1");
    assert_eq!(cloud.requests("/store")[0].header("x-amz-security-token"), "hush-role");

    let [_, first, second] = &cloud.requests("/sts")[..] else { panic!("not three requests") };
    assert_eq!([first.identity(), second.identity()], ["BASE in eu-west-1", "MIDDLE0000000000 in eu-west-1"]);
    assert!(first.path.contains("reader-gate") && second.path.contains("ExternalId=ours"));
}

#[test]
fn a_refused_role_gives_the_servers_reason_and_no_token() {
    let cloud = cloud_with(&format!("[profile dev]\nrole_arn = {ROLE}\ncredential_source = Environment\n"));
    cloud.answer(
        "/sts",
        403,
        "<E><Error><Code>AccessDenied</Code><Message>not hush-old</Message></Error>hush</E>",
    );
    let variables = [DEV, KEYS[0], KEYS[1], ("AWS_SESSION_TOKEN", "hush-old")];
    cloud.refuses(OBJECT, &variables, 1, "403 Forbidden: AccessDenied: not ...");
    assert_eq!(cloud.requests("/sts").len(), 1);
}

#[test]
fn a_role_is_assumed_as_the_container_or_the_instance() {
    for (kind, caller) in
        [("EcsContainer", "TASK in us-east-1"), ("Ec2InstanceMetadata", "MACHINE in us-east-1")]
    {
        let cloud = cloud_with(&format!("[profile dev]\nrole_arn = {ROLE}\ncredential_source = {kind}\n"));
        cloud.answer("/container", 200, temporary("TASK"));
        cloud.answer("/sts", 200, assumed("AssumeRole", "READER0000000000"));
        let uri = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*format!("{}/container", cloud.url));
        assert_eq!(cloud.reader(OBJECT, &[DEV, uri]), "READER0000000000 in us-east-1");
        assert_eq!(cloud.requests("/sts")[0].identity(), caller);
    }
}

#[test]
fn a_web_identity_is_taken_from_variables_or_a_profile() {
    let cloud = cloud_with(&format!("[profile dev]\nrole_arn = {ROLE}\nweb_identity_token_file = token\n"));
    let variables = [("AWS_ROLE_ARN", ROLE), ("AWS_WEB_IDENTITY_TOKEN_FILE", "token")];
    cloud.refuses(OBJECT, &variables, 1, "cannot read token: No such file");

    cloud.home.write("token", "hush-web\n");
    cloud.answer("/sts", 400, "<Error><Code>InvalidIdentityToken</Code><Message>hush-web</Message></Error>");
    cloud.answer("/sts", 200, assumed("AssumeRoleWithWebIdentity", "WEB"));
    cloud.refuses(OBJECT, &variables, 1, "InvalidIdentityToken");
    for variables in [&variables[..], &[DEV]] {
        assert_eq!(cloud.reader(OBJECT, variables), "WEB in us-east-1");
        assert!(cloud.requests("/sts")[0].body.contains("WebIdentityToken=hush-web&"));
    }
}

#[test]
fn a_container_is_asked_with_its_token() {
    let cloud = cloud_with("");
    let uri = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*format!("{}/container", cloud.url));
    cloud.answer("/container", 401, json!({"code": "Unknown", "message": "who is this?"}));
    cloud.answer("/container", 200, temporary("TASK"));
    cloud.refuses(OBJECT, &[uri], 1, "401 Unauthorized: Unknown: who is this?");

    cloud.home.write("token", "hush-pod\n");
    for token in [
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN", "hush-pod"),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "token"),
    ] {
        assert_eq!(cloud.reader(OBJECT, &[uri, token]), "TASK in us-east-1");
        assert_eq!(cloud.requests("/container")[0].header("authorization"), "hush-pod");
    }
    cloud.refuses(OBJECT, &[(uri.0, "/container")], 1, "not an http:// or https:// URL");
}

#[test]
fn an_sso_login_is_used_and_renewed() {
    let cloud = cloud_with(SSO_PROFILE);
    cloud.refuses(OBJECT, &[DEV], 1, "aws sso login");

    let keys = json!({"accessKeyId": "SSO", "secretAccessKey": "hush", "sessionToken": "hush", "expiration": 32_000_000_000_000_i64});
    cloud.answer("/sso/federation/credentials", 200, json!({"roleCredentials": keys}));
    let mut login = json!({"accessToken": "hush-login", "expiresAt": FAR_FUTURE});
    cloud.home.write(SSO_LOGIN, login.to_string());
    assert_eq!(cloud.reader(OBJECT, &[DEV]), "SSO in us-east-1");
    let request = &cloud.requests("/sso")[0];
    assert_eq!(request.header("x-amz-sso_bearer_token"), "hush-login");
    assert!(request.path.ends_with("?role_name=Reader&account_id=123456789012"));

    login["expiresAt"] = json!("2020-01-01T00:00:00Z");
    cloud.home.write(SSO_LOGIN, login.to_string());
    cloud.refuses(OBJECT, &[DEV], 1, "aws sso login");

    login["registrationExpiresAt"] = json!(FAR_FUTURE);
    for name in ["refreshToken", "clientId", "clientSecret"] {
        login[name] = json!("hush-renewal");
    }
    cloud.home.write(SSO_LOGIN, login.to_string());
    cloud.answer("/oidc/token", 200, json!({"accessToken": "hush-renewed", "expiresIn": 3600}));
    assert_eq!(cloud.reader(OBJECT, &[DEV]), "SSO in us-east-1");
    assert_eq!(cloud.requests("/sso")[0].header("x-amz-sso_bearer_token"), "hush-renewed");
}

#[test]
fn a_process_runs_once_for_many_files_in_two_buckets() {
    let cloud = cloud_with_process(temporary("PROCESS"));
    let output = cloud.scan(&["s3://bucket/many", "s3://second/many"], &[DEV]).stdout();
    assert_eq!(output.lines().count() - 1, 2 * MANY * (rows().lines().count() - 1));
    assert!(cloud.requests("/store").iter().all(|request| request.identity() == "PROCESS in us-east-1"));
    assert_eq!(cloud.home.read("runs"), "\n");
}

#[test]
fn a_process_that_fails_is_an_error() {
    let with = |name: &str, value: &str| {
        let mut printed = temporary("PROCESS");
        printed[name] = json!(value);
        printed.to_string()
    };
    for (printed, cause) in [
        ("hush".to_owned(), "printed no JSON"),
        (with("Version", "hush"), "printed no `\"Version\": 1`"),
        (with("SecretAccessKey", ""), "printed no SecretAccessKey"),
        (with("Expiration", "hush"), "printed an Expiration that is not"),
        (with("Expiration", "2020-01-01T00:00:00Z"), "they expired"),
    ] {
        let cloud = cloud_with_process(printed);
        cloud.refuses(OBJECT, &[DEV], 1, cause);
        assert_eq!(cloud.home.read("runs"), "\n");
    }
    for (command, cause) in [
        ("false hush", "the AWS profile `dev`: its credential_process, false, ended with exit code 1"),
        ("./gone hush", "cannot run ./gone"),
        ("yes", "printed over 1 MiB"),
        ("echo 'hush", "unclosed quote"),
    ] {
        cloud_with(&format!("[profile dev]\ncredential_process = {command}\n")).refuses(
            OBJECT,
            &[DEV],
            1,
            cause,
        );
    }
}

#[test]
fn the_token_that_a_store_repeats_is_not_printed() {
    let cloud = cloud_with("");
    cloud.answer(
        "/store/bucket?",
        400,
        "<Error><Code>ExpiredToken</Code><Token-0>hush-old</Token-0></Error>",
    );
    cloud
        .scan(&["s3://bucket/many/"], &[KEYS[0], KEYS[1], ("AWS_SESSION_TOKEN", "hush-old")])
        .fails(1, "ExpiredToken");
}
