name: null
endpoint: https://generativelanguage.googleapis.com/v1beta/openai
key_variable: GEMINI_API_KEY
