# A server that you started. If it wants a key, set model.key_variable.
name: null
endpoint: http://127.0.0.1:8000/v1
