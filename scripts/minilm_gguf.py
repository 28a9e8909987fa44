"""Downloads the embedding model all-MiniLM-L6-v2 and writes it as the GGUF file that the argument names.

llama.cpp's own converter needs PyTorch, which is larger than the model.
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ["config.json", "vocab.txt", "model.safetensors"]
ARCHITECTURE = gguf.MODEL_ARCH.BERT


def piece_of(token):
    # WordPiece marks the rest of a word, and llama.cpp its start.
    if token.startswith("##"):
        return token[2:]
    return token if token.startswith("[") and token.endswith("]") else "\u2581" + token


def convert(folder, target):
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[ARCHITECTURE])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_tokenizer_model("bert")
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_token_list([piece_of(token) for token in (folder / "vocab.txt").read_text("utf8").split("\n")[:-1]])
    names = gguf.get_tensor_name_map(ARCHITECTURE, config["num_hidden_layers"])
    for name, values in load_file(folder / "model.safetensors").items():
        if not name.startswith(("pooler.", "embeddings.position_ids")):
            writer.add_tensor(names.get_name(name, [".weight", ".bias"]), values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


target = Path(sys.argv[1])
with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
    convert(Path(snapshot_download(MODEL, local_dir=scratch, allow_patterns=FILES)), Path(scratch, "model.gguf"))
    Path(scratch, "model.gguf").rename(target)
