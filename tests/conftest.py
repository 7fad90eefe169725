from tests.servers import bucket, s3_server, web  # noqa: F401
