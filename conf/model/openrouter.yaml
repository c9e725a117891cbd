# Its replies give the billed cost and the provider that served them.
name: null
endpoint: https://openrouter.ai/api/v1
key_variable: OPENROUTER_API_KEY
