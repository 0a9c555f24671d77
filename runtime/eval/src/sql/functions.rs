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
    acosh age array_agg array_append array_cat array_dims array_fill array_length array_lower array_ndims \
    array_position array_positions array_prepend array_remove array_replace array_to_json array_to_string \
    array_upper ascii asinh atanh bernoulli bit bit_and bit_count bit_length bit_or bit_xor bool bool_and \
    bool_or btrim cardinality cbrt char_length character_length chr clock_timestamp col_description \
    concat_ws convert_from convert_to corr cosd cosh cot covar_pop covar_samp current_database \
    current_schema current_schemas date_bin date_part date_trunc daterange decode degrees div encode every \
    extract factorial float4 float8 format format_type gcd gen_random_uuid greatest grouping initcap int2 \
    int4 int4range int8 int8range isempty isfinite json_agg json_array_length json_build_array \
    json_build_object json_extract_path json_extract_path_text json_object json_object_agg \
    json_populate_record json_strip_nulls json_typeof jsonb_agg jsonb_array_length jsonb_build_array \
    jsonb_build_object jsonb_extract_path jsonb_extract_path_text jsonb_insert jsonb_object \
    jsonb_object_agg jsonb_path_exists jsonb_path_match jsonb_path_query_array jsonb_path_query_first \
    jsonb_populate_record jsonb_pretty jsonb_set jsonb_strip_nulls jsonb_typeof justify_days justify_hours \
    justify_interval lcm least left localtime localtimestamp log10 lpad make_date make_interval make_time \
    make_timestamp make_timestamptz md5 min_scale mode now num_nonnulls num_nulls numnode numrange \
    obj_description octet_length overlaps overlay percentile_cont percentile_disc pg_column_size \
    pg_database_size pg_get_constraintdef pg_get_expr pg_get_functiondef pg_get_indexdef pg_get_triggerdef \
    pg_get_userbyid pg_get_viewdef pg_indexes_size pg_relation_size pg_size_pretty pg_table_is_visible \
    pg_table_size pg_total_relation_size pg_typeof phraseto_tsquery pi plainto_tsquery position quote_ident \
    quote_literal quote_nullable radians random regexp_count regexp_instr regexp_like regexp_match \
    regexp_replace regexp_split_to_array regexp_substr regr_avgx regr_avgy regr_count regr_intercept \
    regr_r2 regr_slope regr_sxx regr_sxy regr_syy repeat repeatable reverse right row_to_json rpad scale \
    setweight sha224 sha256 sha384 sha512 sind sinh split_part starts_with statement_timestamp stddev \
    stddev_pop stddev_samp string_agg string_to_array strpos system tand tanh text timestamptz timezone \
    to_char to_date to_hex to_json to_jsonb to_number to_regclass to_timestamp to_tsquery to_tsvector \
    transaction_timestamp translate trim_array trim_scale trunc ts_headline ts_rank ts_rank_cd tsrange \
    tstzrange var_pop var_samp variance version websearch_to_tsquery width_bucket";

/// Of MySQL.
pub const MYSQL: &str = "\
    adddate addtime against any_value ascii bin bin_to_uuid bit_and bit_count bit_length bit_or bit_xor \
    char_length character_length concat_ws conv convert convert_tz cot crc32 curdate current_user curtime \
    database date_add date_format date_sub datediff day dayname dayofmonth dayofweek dayofyear degrees div \
    elt export_set extract field find_in_set format from_base64 from_days from_unixtime get_format greatest \
    group_concat grouping hex hour if ifnull index inet6_aton inet6_ntoa inet_aton inet_ntoa instr is_ipv4 \
    is_ipv6 isnull json_array json_array_append json_arrayagg json_contains json_contains_path json_depth \
    json_extract json_insert json_keys json_length json_merge_patch json_object json_objectagg \
    json_overlaps json_pretty json_quote json_remove json_replace json_search json_set json_type \
    json_unquote json_valid json_value last_day lcase least left locate log10 log2 lpad make_set makedate \
    maketime match md5 microsecond mid minute month monthname now oct octet_length of ord partition \
    period_add period_diff pi point position quarter quote radians rand regexp_instr regexp_like \
    regexp_replace regexp_substr repeat reverse right rpad schema sec_to_time second sha sha1 sha2 soundex \
    space st_astext st_contains st_distance st_distance_sphere st_geomfromtext st_within st_x st_y std \
    stddev stddev_pop stddev_samp str_to_date strcmp subdate substring_index subtime sysdate time_format \
    time_to_sec timediff timestampadd timestampdiff to_base64 to_days to_seconds truncate ucase unhex \
    unix_timestamp user utc_date utc_time utc_timestamp uuid uuid_to_bin var_pop var_samp variance version \
    week weekday weekofyear year yearweek";

/// Of SQLite.
pub const SQLITE: &str = "\
    acosh asinh atanh concat_ws cosh degrees format group_concat hex if ifnull iif instr json json_array \
    json_array_length json_error_position json_extract json_group_array json_group_object json_insert \
    json_object json_patch json_pretty json_quote json_remove json_replace json_set json_type json_valid \
    jsonb jsonb_extract julianday likelihood likely log10 log2 match median octet_length percentile \
    percentile_cont percentile_disc pi printf quote radians random sinh soundex sqlite_version strftime \
    string_agg tanh timediff total trunc typeof unhex unicode unixepoch unlikely zeroblob";

/// Of Snowflake.
pub const SNOWFLAKE: &str = "\
    acosh add_months any_value approx_count_distinct approx_percentile approx_top_k array_agg array_append \
    array_cat array_compact array_construct array_construct_compact array_contains array_distinct \
    array_except array_flatten array_generate_range array_insert array_intersection array_max array_min \
    array_position array_prepend array_remove array_reverse array_size array_slice array_sort \
    array_to_string array_union_agg array_unique_agg arrayagg arrays_overlap arrays_zip as_array as_boolean \
    as_char as_date as_decimal as_double as_integer as_number as_object as_varchar ascii asinh at atanh \
    base64_decode_binary base64_decode_string base64_encode before bernoulli bit_length bitand bitand_agg \
    bitnot bitor bitor_agg bitshiftleft bitshiftright bitxor booland booland_agg boolnot boolor boolor_agg \
    boolxor cbrt charindex check_json chr collate concat_ws conditional_change_event conditional_true_event \
    contains convert_timezone corr cosh cot count_if covar_pop covar_samp current_account current_database \
    current_region current_role current_schema current_user current_version current_warehouse \
    date_from_parts date_part date_trunc dateadd datediff datefromparts day dayname dayofmonth dayofweek \
    dayofweekiso dayofyear decode degrees div0 div0null editdistance endswith equal_null exclude extract \
    factorial get get_ignore_case get_path getdate greatest greatest_ignore_nulls grouping grouping_id hash \
    hash_agg haversine hex_decode_binary hex_decode_string hex_encode hll hour iff ifnull initcap is_array \
    is_boolean is_decimal is_double is_integer is_null_value is_object is_varchar jarowinkler_similarity \
    json_extract_path_text kurtosis last_day least least_ignore_nulls left len listagg localtime \
    localtimestamp lpad match_condition max_by md5 md5_hex median min_by minute mode month monthname \
    months_between next_day normal nullifzero nulls number nvl nvl2 object_agg object_construct \
    object_construct_keep_null object_delete object_insert object_keys object_pick octet_length parse_ip \
    parse_json parse_url parse_xml percentile_cont percentile_disc pi pivot position previous_day quarter \
    radians random ratio_to_report reduce regexp_count regexp_extract_all regexp_instr regexp_like \
    regexp_replace regexp_substr regexp_substr_all regr_avgx regr_avgy regr_count regr_intercept regr_r2 \
    regr_slope regr_sxx regr_sxy regr_syy rename repeat reverse right rpad rtrimmed_length sample second \
    seq1 seq2 seq4 seq8 sha1 sha2 sinh skew soundex space split split_part square st_area st_asgeojson \
    st_astext st_aswkb st_aswkt st_azimuth st_buffer st_centroid st_collect st_contains st_coveredby \
    st_covers st_difference st_dimension st_disjoint st_distance st_dwithin st_endpoint st_envelope \
    st_geogfromgeohash st_geogfromtext st_geogfromwkb st_geogfromwkt st_geogpointfromgeohash \
    st_geographyfromtext st_geographyfromwkb st_geographyfromwkt st_geohash st_geom_point \
    st_geometryfromtext st_geometryfromwkb st_geometryfromwkt st_geomfromtext st_geomfromwkb st_geomfromwkt \
    st_hausdorffdistance st_intersection st_intersection_agg st_intersects st_isvalid st_length \
    st_makegeompoint st_makeline st_makepoint st_makepolygon st_npoints st_numpoints st_perimeter st_point \
    st_pointn st_polygon st_setsrid st_simplify st_srid st_startpoint st_symdifference st_transform \
    st_union st_union_agg st_within st_x st_xmax st_xmin st_y st_ymax st_ymin startswith stddev stddev_pop \
    stddev_samp string strip_null_value strtok strtok_to_array sys_connect_by_path sysdate systimestamp \
    tablesample tanh text time_from_parts time_slice timeadd timediff timefromparts timestamp_from_parts \
    timestamp_ltz timestamp_ltz_from_parts timestamp_ntz timestamp_ntz_from_parts timestamp_tz \
    timestamp_tz_from_parts timestampadd timestampdiff timestampfromparts to_array to_binary to_boolean \
    to_char to_date to_decimal to_double to_geography to_geometry to_json to_number to_numeric to_object \
    to_time to_timestamp to_timestamp_ltz to_timestamp_ntz to_timestamp_tz to_varchar to_variant transform \
    translate trunc truncate try_base64_decode_string try_cast try_hex_decode_string try_parse_json \
    try_to_binary try_to_boolean try_to_date try_to_decimal try_to_double try_to_geography try_to_geometry \
    try_to_number try_to_numeric try_to_time try_to_timestamp try_to_timestamp_ltz try_to_timestamp_ntz \
    try_to_timestamp_tz typeof unicode uniform unpivot uuid_string var_pop var_samp variance variance_pop \
    variance_samp vector_cosine_similarity vector_inner_product vector_l2_distance week weekiso weekofyear \
    width_bucket xmlget year yearofweek yearofweekiso zeroifnull";

/// Of BigQuery.
pub const BIGQUERY: &str = "\
    acosh any_value approx_count_distinct approx_quantiles approx_top_count approx_top_sum array_agg \
    array_concat array_concat_agg array_first array_last array_length array_reverse array_slice \
    array_to_string ascii asinh atanh bignumeric bit_and bit_count bit_or bit_xor bool byte_length cbrt \
    char_length character_length chr code_points_to_bytes code_points_to_string collate contains_substr \
    corr cosh cosine_distance cot coth countif covar_pop covar_samp csc current_datetime date_add \
    date_bucket date_diff date_from_unix_date date_sub date_trunc datetime_add datetime_bucket \
    datetime_diff datetime_sub datetime_trunc div edit_distance ends_with error euclidean_distance extract \
    farm_fingerprint float64 format format_date format_datetime format_time format_timestamp from_base32 \
    from_base64 from_hex generate_array generate_date_array generate_timestamp_array generate_uuid greatest \
    grouping hll_count.extract hll_count.init hll_count.merge ieee_divide if ifnull initcap instr int64 \
    is_inf is_nan json_array json_extract json_extract_array json_extract_scalar json_extract_string_array \
    json_keys json_object json_query json_query_array json_remove json_set json_strip_nulls json_type \
    json_value json_value_array justify_days justify_hours justify_interval last_day lax_bool lax_float64 \
    lax_int64 lax_string least left log10 logical_and logical_or lpad make_interval max_by md5 min_by \
    net.host net.ip_from_string net.ip_net_mask net.ip_to_string net.ip_trunc net.ipv4_from_int64 \
    net.ipv4_to_int64 net.public_suffix net.reg_domain net.safe_ip_from_string normalize \
    normalize_and_casefold nullifzero nulls octet_length ordinal parse_bignumeric parse_date parse_datetime \
    parse_json parse_numeric parse_time parse_timestamp percentile_cont percentile_disc pivot rand range \
    range_bucket range_contains range_end range_overlaps range_start regexp_contains regexp_extract \
    regexp_extract_all regexp_instr regexp_replace regexp_substr repeat reverse right rpad safe_add \
    safe_cast safe_convert_bytes_to_string safe_divide safe_multiply safe_negate safe_offset safe_ordinal \
    safe_subtract sec session_user sha1 sha256 sha512 sinh soundex split st_angle st_area st_asbinary \
    st_asgeojson st_astext st_azimuth st_boundary st_boundingbox st_buffer st_centroid st_centroid_agg \
    st_closestpoint st_clusterdbscan st_contains st_convexhull st_coveredby st_covers st_difference \
    st_dimension st_disjoint st_distance st_dump st_dwithin st_endpoint st_equals st_extent st_geogfrom \
    st_geogfromgeojson st_geogfromtext st_geogfromwkb st_geogpoint st_geogpointfromgeohash st_geohash \
    st_geometrytype st_intersection st_intersects st_intersectsbox st_isempty st_length st_makeline \
    st_makepolygon st_maxdistance st_npoints st_numgeometries st_numpoints st_perimeter st_pointn \
    st_simplify st_snaptogrid st_startpoint st_touches st_union st_union_agg st_within st_x st_y \
    starts_with stddev stddev_pop stddev_samp string string_agg strpos struct system tanh time_add \
    time_diff time_sub time_trunc timestamp_add timestamp_bucket timestamp_diff timestamp_micros \
    timestamp_millis timestamp_seconds timestamp_sub timestamp_trunc to_base32 to_base64 to_code_points \
    to_hex to_json to_json_string translate trunc typeof unicode unix_date unix_micros unix_millis \
    unix_seconds unpivot var_pop var_samp variance week zeroifnull";
