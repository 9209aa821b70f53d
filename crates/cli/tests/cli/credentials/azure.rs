use serde_json::json;

use super::mock::Cloud;

const OBJECT: &str = "az://bucket/people.orc";
const STRING: &str = "AZURE_STORAGE_CONNECTION_STRING";
const ACCOUNT: (&str, &str) = ("AZURE_STORAGE_ACCOUNT_NAME", "mine");

#[test]
fn a_connection_string_gives_the_endpoint_and_a_key_or_signature() {
    let cloud = Cloud::start();
    let endpoint = format!("BlobEndpoint={}/store/mine", cloud.url);
    let with_key = format!("DefaultEndpointsProtocol=http;AccountName=mine;AccountKey=hushhQ==;{endpoint};");
    assert_eq!(cloud.reader(OBJECT, &[(STRING, &with_key)]), "SharedKey mine");
    assert_eq!(cloud.requests("/store")[0].path, "/store/mine/bucket/people.orc");
    assert_eq!(cloud.reader(OBJECT, &[(STRING, "UseDevelopmentStorage=true")]), "SharedKey devstoreaccount1");

    let with_signature = format!("{endpoint};SharedAccessSignature=sv=1&sig=hush+%2B%3D");
    assert_eq!(cloud.reader(OBJECT, &[(STRING, &with_signature)]), "");
    assert!(cloud.requests("/store").iter().all(|request| request.path.ends_with("sv=1&sig=hush%2B%2B%3D")));
    cloud.answer("/store", 403, "");
    cloud.scan(&[OBJECT], &[(STRING, &with_signature)]).fails(1, "access denied");
    cloud.scan(&["az://bucket/many/"], &[(STRING, &with_signature)]).fails(1, "access denied");
}

#[test]
fn other_variables_come_before_the_machine() {
    let cloud = Cloud::start();
    let token = |name| json!({"access_token": name, "expires_in": 3600, "expires_on": "32000000000"});
    cloud.answer("/machine", 200, token("machine"));
    cloud.answer("/entra", 200, token("principal"));
    assert_eq!(cloud.reader(OBJECT, &[ACCOUNT]), "Bearer machine");
    let principal =
        [ACCOUNT, ("AZURE_CLIENT_ID", "me"), ("AZURE_TENANT_ID", "us"), ("AZURE_CLIENT_SECRET", "hush")];
    assert_eq!(cloud.reader(OBJECT, &principal), "Bearer principal");
    assert_eq!(
        cloud.reader(OBJECT, &[("AZURE_STORAGE_ACCOUNT", "mine"), ("AZURE_STORAGE_KEY", "hush")]),
        "SharedKey mine"
    );
}

#[test]
fn a_credential_that_cannot_be_used_is_an_error() {
    let cloud = Cloud::start();
    for (variable, cause) in [
        ((STRING, "AccountName=mine"), "neither AccountKey nor SharedAccessSignature"),
        ((STRING, "AccountKey=hush"), "neither AccountName nor BlobEndpoint"),
        ((STRING, "AccountName=mine;hush"), "its part 2 is not `Name=value`"),
        ((STRING, "AccountName=mine;AccountKey=hush!"), "AccountKey is not base64"),
        ((STRING, "AccountName=other;AccountKey=hush"), "it is for the account `other`, not `mine`"),
        ((STRING, "AccountName=mine;AccountKey=hush;BlobEndpoint=hush"), "is not an http"),
        (("AZURE_CLIENT_SECRET", "hush"), "AZURE_CLIENT_SECRET is set without AZURE_CLIENT_ID"),
        (("AZURE_CLIENT_CERTIFICATE_PATH", "mine.pem"), "is not supported"),
    ] {
        cloud.refuses(OBJECT, &[ACCOUNT, variable], 2, cause);
    }
}
