-- False while only the knowledge base has used the tree. Its files' bytes are then not among the blobs.
ALTER TABLE trees ADD COLUMN keeps_bytes INTEGER NOT NULL DEFAULT TRUE;
