# Any field of vrbench/models/chat/spec.py can be set, as model.FIELD=VALUE.
name: null
endpoint: https://api.openai.com/v1
key_variable: OPENAI_API_KEY
max_tokens_key: max_completion_tokens # Reasoning models refuse max_tokens.
