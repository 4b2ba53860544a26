from hypothesis import settings

from tests.offline import keep_from_ibm

keep_from_ibm()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
