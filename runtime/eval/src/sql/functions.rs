//! The words that may stand before a bracket. The functions among them only compute: they change nothing, wait for
//! nothing, and reach no file, host or table that the query does not name.

/// Syntax, in any dialect.
pub const KEYWORDS: &str = "\
    all and any array as between by case conflict cube distinct else escape except exists filter first from \
    glob group having ilike in intersect interval is join lateral like limit minus next not offset on or \
    over qualify regexp returning rlike rollup row select set sets some table then to union using values \
    when where xor zone";

/// The functions and types of all five dialects.
pub const COMMON: &str = "\
    abs acos asin atan atan2 avg bigint binary cast ceil ceiling char character coalesce concat cos count \
    cume_dist current_date current_time current_timestamp date datetime dec decimal dense_rank double exp \
    first_value float floor int integer lag last_value lead length ln log lower ltrim max min mod nchar \
    nth_value ntile nullif numeric nvarchar percent_rank pow power precision rank real replace round \
    row_number rtrim sign sin sqrt substr substring sum tan time timestamp trim upper varbinary varchar \
    varying";

/// The functions that may stand where a table does.
pub const MAKING_ROWS: &str = "\
    flatten generate_series generate_subscripts generator json_array_elements json_array_elements_text \
    json_each json_each_text json_object_keys json_to_record json_to_recordset json_tree \
    jsonb_array_elements jsonb_array_elements_text jsonb_each jsonb_each_text jsonb_object_keys \
    jsonb_path_query jsonb_to_record jsonb_to_recordset regexp_matches regexp_split_to_table split_to_table \
    string_to_table strtok_split_to_table unnest";

/// Of PostgreSQL.
pub const POSTGRES: &str = "\
    age array_agg array_append array_cat array_dims array_length array_lower array_position array_positions \
    array_prepend array_remove array_replace array_to_json array_to_string array_upper ascii bernoulli bit \
    bit_and bit_length bit_or bool_and bool_or btrim cardinality cbrt char_length character_length chr \
    clock_timestamp col_description concat_ws convert_from convert_to corr cosh cot covar_pop covar_samp \
    current_database current_schema current_schemas date_bin date_part date_trunc daterange decode degrees \
    div encode every extract factorial format format_type gcd gen_random_uuid greatest grouping initcap \
    int4range int8range isempty isfinite json_agg json_array_length json_build_array json_build_object \
    json_extract_path json_extract_path_text json_object_agg json_strip_nulls json_typeof jsonb_agg \
    jsonb_array_length jsonb_build_array jsonb_build_object jsonb_extract_path jsonb_extract_path_text \
    jsonb_object_agg jsonb_path_exists jsonb_path_query_array jsonb_path_query_first jsonb_pretty jsonb_set \
    jsonb_strip_nulls jsonb_typeof justify_days justify_hours justify_interval lcm least left localtime \
    localtimestamp log10 lpad make_date make_interval make_time make_timestamp make_timestamptz md5 mode now \
    num_nonnulls num_nulls numrange obj_description octet_length overlaps overlay percentile_cont \
    percentile_disc pg_database_size pg_get_constraintdef pg_get_expr pg_get_indexdef pg_indexes_size \
    pg_relation_size pg_size_pretty pg_table_size pg_total_relation_size pg_typeof phraseto_tsquery pi \
    plainto_tsquery position quote_ident quote_literal radians random regexp_count regexp_instr regexp_like \
    regexp_match regexp_replace regexp_split_to_array regexp_substr regr_avgx regr_avgy regr_count \
    regr_intercept regr_r2 regr_slope repeat repeatable reverse right row_to_json rpad scale sha256 sinh \
    split_part starts_with statement_timestamp stddev stddev_pop stddev_samp string_agg string_to_array \
    strpos system tanh timestamptz timezone to_char to_date to_hex to_json to_jsonb to_number to_timestamp \
    to_tsquery to_tsvector transaction_timestamp translate trunc ts_headline ts_rank ts_rank_cd tsrange \
    tstzrange var_pop var_samp variance version websearch_to_tsquery width_bucket";

/// Of MySQL.
pub const MYSQL: &str = "\
    adddate addtime against any_value ascii bin bit_and bit_count bit_length bit_or bit_xor char_length \
    character_length concat_ws conv convert convert_tz cot crc32 curdate curtime database date_add \
    date_format date_sub datediff day dayname dayofmonth dayofweek dayofyear degrees div elt extract field \
    find_in_set format from_base64 from_days from_unixtime greatest group_concat grouping hex hour if ifnull \
    index inet_aton inet_ntoa instr isnull json_array json_arrayagg json_contains json_contains_path \
    json_extract json_keys json_length json_object json_objectagg json_overlaps json_quote json_search \
    json_type json_unquote json_valid json_value last_day lcase least left locate log10 log2 lpad makedate \
    maketime match md5 microsecond mid minute month monthname now oct octet_length ord partition period_add \
    period_diff pi position quarter radians rand regexp_instr regexp_like regexp_replace regexp_substr \
    repeat reverse right rpad sec_to_time second sha1 sha2 soundex space std stddev stddev_pop stddev_samp \
    str_to_date strcmp subdate substring_index subtime sysdate time_format time_to_sec timediff timestampadd \
    timestampdiff to_base64 to_days to_seconds truncate ucase unhex unix_timestamp utc_date utc_time \
    utc_timestamp uuid var_pop var_samp variance version week weekday weekofyear year yearweek";

/// Of SQLite.
pub const SQLITE: &str = "\
    acosh asinh atanh concat_ws cosh degrees format group_concat hex if ifnull iif instr json json_array \
    json_array_length json_extract json_group_array json_group_object json_insert json_object json_patch \
    json_quote json_remove json_replace json_set json_type json_valid julianday likelihood likely log10 log2 \
    match octet_length pi printf quote radians random sinh soundex sqlite_version strftime string_agg tanh \
    timediff total trunc typeof unhex unicode unixepoch unlikely";

/// Of Snowflake.
pub const SNOWFLAKE: &str = "\
    add_months any_value approx_count_distinct approx_percentile approx_top_k array_agg array_append \
    array_cat array_compact array_construct array_construct_compact array_contains array_distinct \
    array_intersection array_position array_size array_slice array_to_string array_unique_agg arrays_overlap \
    ascii at base64_decode_string base64_encode before bernoulli bitand bitor booland_agg boolor_agg cbrt \
    charindex chr collate concat_ws conditional_change_event conditional_true_event contains \
    convert_timezone corr count_if covar_pop covar_samp current_account current_database current_role \
    current_schema current_user current_version current_warehouse date_from_parts date_part date_trunc \
    dateadd datediff day dayname dayofmonth dayofweek dayofweekiso dayofyear decode degrees div0 div0null \
    editdistance endswith equal_null exclude extract get get_path getdate greatest grouping hash haversine \
    hour iff ifnull initcap is_array is_null_value is_object jarowinkler_similarity json_extract_path_text \
    last_day least left len listagg lpad max_by md5 median min_by minute mode month monthname months_between \
    next_day nullifzero number nvl nvl2 object_agg object_construct object_insert object_keys parse_json \
    parse_url percentile_cont percentile_disc pi pivot position previous_day quarter radians random \
    ratio_to_report regexp_count regexp_instr regexp_like regexp_replace regexp_substr regr_intercept \
    regr_r2 regr_slope rename repeat reverse right rpad sample second seq4 seq8 sha1 sha2 soundex split \
    split_part square st_distance st_makepoint startswith stddev stddev_pop stddev_samp string strtok \
    sysdate tablesample time_from_parts time_slice timeadd timediff timestamp_from_parts timestamp_ltz \
    timestamp_ntz timestamp_tz timestampadd timestampdiff to_array to_boolean to_char to_date to_decimal \
    to_double to_geography to_json to_number to_numeric to_time to_timestamp to_timestamp_ltz \
    to_timestamp_ntz to_timestamp_tz to_varchar to_variant translate trunc truncate try_cast try_parse_json \
    try_to_boolean try_to_date try_to_decimal try_to_double try_to_number try_to_timestamp typeof uniform \
    unpivot uuid_string var_pop var_samp variance week weekiso weekofyear width_bucket year yearofweek \
    zeroifnull";

/// Of BigQuery.
pub const BIGQUERY: &str = "\
    any_value approx_count_distinct approx_quantiles approx_top_count approx_top_sum array_agg array_concat \
    array_concat_agg array_length array_reverse array_to_string ascii bignumeric bit_and bit_count bit_or \
    bit_xor bool byte_length cbrt char_length character_length chr contains_substr corr cosh countif \
    covar_pop covar_samp current_datetime date_add date_diff date_from_unix_date date_sub date_trunc \
    datetime_add datetime_diff datetime_sub datetime_trunc div ends_with extract farm_fingerprint float64 \
    format format_date format_datetime format_time format_timestamp from_base64 from_hex generate_array \
    generate_date_array generate_timestamp_array generate_uuid greatest grouping ieee_divide if ifnull \
    initcap instr int64 is_inf is_nan json_extract json_extract_array json_extract_scalar \
    json_extract_string_array json_query json_query_array json_type json_value json_value_array last_day \
    least left log10 logical_and logical_or lpad max_by md5 min_by net.host net.public_suffix net.reg_domain \
    normalize ordinal parse_date parse_datetime parse_json parse_time parse_timestamp percentile_cont \
    percentile_disc pivot rand range_bucket regexp_contains regexp_extract regexp_extract_all regexp_instr \
    regexp_replace regexp_substr repeat reverse right rpad safe_add safe_cast safe_divide safe_multiply \
    safe_offset safe_ordinal safe_subtract sha1 sha256 sha512 sinh soundex split st_area st_astext \
    st_centroid st_contains st_distance st_dwithin st_geogfromtext st_geogpoint st_intersects st_within st_x \
    st_y starts_with stddev stddev_pop stddev_samp string string_agg strpos struct system tanh time_add \
    time_diff time_sub time_trunc timestamp_add timestamp_diff timestamp_micros timestamp_millis \
    timestamp_seconds timestamp_sub timestamp_trunc to_base64 to_hex to_json to_json_string translate trunc \
    unix_date unix_micros unix_millis unix_seconds unpivot var_pop var_samp variance week";
