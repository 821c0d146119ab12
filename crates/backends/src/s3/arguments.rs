//! The arguments of OpenTofu's s3 backend.

use crate::settings::Shape::{Any, Flag, Map, Number, Object, Text, Texts};
use crate::settings::{Argument, argument};

pub(super) const EXPORT: &str = "get the keys first, as with \
    `eval \"$(aws configure export-credentials --format env)\"`, and use those";

const LOCKFILE: &str = "replace it with `use_lockfile = true`, for all who share the state";

const ACCOUNTS: &str = "remove it: stead does not ask STS which account the keys belong to";

pub(super) const ARGUMENTS: &[Argument] = &[
    argument("bucket", Text),
    argument("key", Text),
    argument("workspace_key_prefix", Text),
    argument("use_lockfile", Flag),
    // Where the store is.
    argument("region", Text).env(&["AWS_REGION", "AWS_DEFAULT_REGION"]),
    argument("endpoints", Object(&["dynamodb", "iam", "s3", "sts"])),
    argument("endpoint", Text).env(&["AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL"]),
    argument("use_path_style", Flag),
    argument("force_path_style", Flag),
    argument("use_dualstack_endpoint", Flag).env(&["AWS_USE_DUALSTACK_ENDPOINT"]),
    argument("use_fips_endpoint", Flag).env(&["AWS_USE_FIPS_ENDPOINT"]),
    // How to reach it.
    argument("custom_ca_bundle", Text).env(&["AWS_CA_BUNDLE"]),
    argument("insecure", Flag),
    argument("http_proxy", Text),
    argument("https_proxy", Text),
    argument("no_proxy", Text),
    argument("max_retries", Number),
    argument("retry_mode", Text),
    // Who is asking.
    argument("access_key", Text),
    argument("secret_key", Text),
    argument("token", Text),
    argument("profile", Text).env(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]),
    argument("shared_credentials_file", Text),
    argument("shared_credentials_files", Texts).env(&["AWS_SHARED_CREDENTIALS_FILE"]),
    argument("shared_config_files", Texts).env(&["AWS_SHARED_CONFIG_FILE", "AWS_CONFIG_FILE"]),
    // What goes with each object.
    argument("acl", Text),
    argument("encrypt", Flag),
    argument("kms_key_id", Text),
    argument("sse_customer_key", Text).env(&["AWS_SSE_CUSTOMER_KEY"]),
    argument("state_tags", Map),
    argument("lock_tags", Map),
    // These turn off, or direct, requests that stead never makes.
    argument("skip_credentials_validation", Flag),
    argument("skip_metadata_api_check", Flag),
    argument("skip_region_validation", Flag),
    argument("skip_requesting_account_id", Flag),
    argument("skip_s3_checksum", Flag),
    argument("dynamodb_endpoint", Text),
    argument("iam_endpoint", Text),
    argument("sts_endpoint", Text),
    argument("sts_region", Text),
    argument("dynamodb_table", Text).refused(LOCKFILE),
    argument("allowed_account_ids", Texts).refused(ACCOUNTS),
    argument("forbidden_account_ids", Texts).refused(ACCOUNTS),
    argument("assume_role", Any).refused(EXPORT),
    argument("assume_role_with_web_identity", Any).refused(EXPORT),
    argument("role_arn", Text).refused(EXPORT),
    argument("session_name", Text).refused(EXPORT),
    argument("external_id", Text).refused(EXPORT),
    argument("assume_role_duration_seconds", Number).refused(EXPORT),
    argument("assume_role_policy", Text).refused(EXPORT),
    argument("assume_role_policy_arns", Texts).refused(EXPORT),
    argument("assume_role_tags", Map).refused(EXPORT),
    argument("assume_role_transitive_tag_keys", Texts).refused(EXPORT),
    argument("ec2_metadata_service_endpoint", Text).refused(EXPORT),
    argument("ec2_metadata_service_endpoint_mode", Text).refused(EXPORT),
];
