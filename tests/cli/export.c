/* minigpt export. */
#include "shell.h"

#include <stdlib.h>

#include <string.h>

static double loss_of(const char *model) {
    return number_at(json_from("minigpt eval %s --data story.txt --json", model), "loss");
}

static double size_of(const char *path) { return strtod(succeeds("wc -c < %s", path).out, NULL); }

static void minigpt_keeps_the_weights_and_drops_the_training_state(void **state) {
    (void)state;
    succeeds("minigpt export story --format minigpt --out small");
    assert_true(size_of("small") < size_of("story") / 2);
    assert_near(loss_of("small"), loss_of("story"), 0);
    assert_true(json_is_false(json_object_get(json_from("minigpt info small --json"), "resumable")));
}

static void q8_is_a_third_of_the_size_and_nearly_as_good(void **state) {
    (void)state;
    succeeds("minigpt export story --format minigpt --out full");
    json_from("minigpt export story --format minigpt --quantize q8 --out q8 --json");
    assert_true(size_of("q8") < size_of("full") / 3);
    assert_near(loss_of("q8"), loss_of("story"), 0.02);
}

static void c_source_compiles_to_the_bytes_of_the_model_file(void **state) {
    (void)state;
    assert_contains(succeeds("minigpt export story --format c --out ./2nd-try.c").err, "model_2nd_try[]");
    succeeds("echo '#include <stdio.h>\n#include \"2nd-try.c\"\n"
             "int main(void) { return !fwrite(model_2nd_try, model_2nd_try_size, 1, stdout); }' > dump.c && "
             "%s dump.c -o dump && minigpt export story --format minigpt --out plain && ./dump | cmp - plain",
             C_COMPILER);
    succeeds("minigpt export story --format c --out named.c --name poet && grep poet_size named.c");
}

static void lora_is_merged(void **state) {
    (void)state;
    succeeds("minigpt train --data story.txt --from story --lora 2 --steps 10 --out adapted");
    assert_near(number_at(json_from("minigpt info adapted --json"), "lora"), 2, 0);
    const double plain = number_at(json_from("minigpt info story --json"), "parameters");
    succeeds("minigpt export adapted --format minigpt --out merged");
    assert_near(number_at(json_from("minigpt info merged --json"), "parameters"), plain, 0);
    assert_near(loss_of("merged"), loss_of("adapted"), 1e-5);
}

static void a_hugging_face_folder_serves_wherever_a_model_does(void **state) {
    (void)state;
#ifndef MINIGPT_BPE
    print_message("this build has no BPE\n");
    skip();
#endif
    static const char *const architectures[] = {"gpt2", "llama"};
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        succeeds("minigpt train --data story.txt --out m --force --tokenizer bpe --vocab 290 --steps 30 " TINY
                 " --arch %s",
                 architectures[i]);
        assert_near(number_at(json_from("minigpt info m --json"), "vocab"), 290, 0);
        succeeds("minigpt export m --format hf --out folder --force");
        assert_near(loss_of("folder"), loss_of("m"), 1e-5);
        succeeds("minigpt tokenize m < story.txt > ids && minigpt tokenize folder < story.txt | cmp - ids");
        succeeds("minigpt generate m --seed 1 --length 9 > text && minigpt generate folder --seed 1 --length 9 | cmp - "
                 "text");
        succeeds("minigpt info folder --embeddings e.svg && grep '>␣likes<' e.svg");
        succeeds("minigpt train --data words.txt --from folder --steps 2 --out tuned --force");
        succeeds("minigpt export folder --format gguf --out full.gguf --force");
        succeeds("minigpt export tuned --format gguf --quantize q8 --out q8.gguf --force");
        assert_string_equal(succeeds("head -c 4 q8.gguf").out, "GGUF");
        /* Learned positions stay in float32, and are padded to 1,024 rows of 32. */
        const double positions = strcmp(architectures[i], "gpt2") == 0 ? 1024 * 32 * 4 : 0;
        assert_true(size_of("q8.gguf") - positions < (size_of("full.gguf") - positions) * 0.7);
    }
    refuses(1, "--force", "minigpt export m --format hf --out folder");
    refuses(2, "never replaced", "minigpt export folder --format hf --out folder --force");
    succeeds("mkdir own && cp m own/model.safetensors");
    refuses(2, "never replaced", "minigpt export own/model.safetensors --format hf --out own --force");
    refuses(1, "--force", "minigpt export m --format hf --out own");
    succeeds("cmp m own/model.safetensors && touch own/model-00001-of-00002.safetensors own/notes.txt");
    succeeds("minigpt export m --format hf --out own --force && test -e own/notes.txt -a ! -e "
             "own/model-00001-of-00002.safetensors");
}

/* Leaves a small model in the file `tiny`, and its export in a new `folder`. */
static void export_tiny_llama(const char *folder) {
#ifndef MINIGPT_BPE
    print_message("this build has no BPE\n");
    skip();
#endif
    succeeds(
        "minigpt train --data story.txt --out tiny --force --tokenizer bpe --vocab 260 --steps 2 --arch llama " TINY
        " && minigpt export tiny --format hf --out %s",
        folder);
}

static void eight_bits_of_a_four_bit_model_are_eight_and_said_to_gain_nothing(void **state) {
    (void)state;
    export_tiny_llama("source");
    succeeds("minigpt export tiny --format minigpt --quantize q4 --out in4");
    assert_int_equal(count_of(succeeds("minigpt export tiny --format minigpt --quantize q8 --out in8").err, "4-bit"),
                     0);
    assert_contains(succeeds("minigpt export in4 --format minigpt --quantize q8 --out widened").err,
                    "no accuracy back");
    assert_true(size_of("widened") > size_of("in4"));
}

static void a_folder_loses_only_what_force_allows(void **state) {
    (void)state;
    export_tiny_llama("first");
    succeeds("mkdir mine && cp tiny mine/model.safetensors");
    refuses(2, "never replaced", "cd mine && minigpt export model.safetensors --format hf --out . --force");
    refuses(1, "--force", "minigpt export tiny --format hf --out mine");
    refuses(2, "never replaced", "minigpt train --from first --data story.txt --out first/model.safetensors --force");
    succeeds("cmp tiny mine/model.safetensors && echo old > mine/model-00001-of-00002.safetensors && "
             "echo old > mine/generation_config.json && minigpt export tiny --format hf --out mine --force && diff -r "
             "first mine");
}

static void a_model_with_a_nan_gives_no_result(void **state) {
    (void)state;
    export_tiny_llama("nan");
    succeeds("cd nan && (head -c $(($(wc -c < model.safetensors) - 4)) model.safetensors; printf "
             "'\\377\\377\\377\\177') > edited && mv edited model.safetensors");
    refuses(1, "NaN", "minigpt eval nan --data story.txt");
    refuses(1, "NaN", "minigpt generate nan");
    refuses(1, "NaN", "minigpt export nan --format minigpt --out copy");
    refuses(1, "NaN", "minigpt export nan --format gguf --out copy");
    succeeds("test ! -e copy");
}

static void a_byte_that_an_imported_vocabulary_lacks_is_shown(void **state) {
    (void)state;
    export_tiny_llama("lacking");
    /* A byte-level vocabulary spells the byte 4 as Ą. */
    succeeds("cd lacking && sed 's/\"Ą\"/\"unused\"/' tokenizer.json > edited && mv edited tokenizer.json");
    succeeds("(cat story.txt; printf '\\4') > odd.txt");
    refuses(1, "0x04", "minigpt tokenize lacking < odd.txt");
    refuses(1, "0x04", "minigpt eval lacking --data odd.txt");
}

static void refusals_name_what_would_work_and_write_nothing(void **state) {
    (void)state;
    refuses(1, "llama", "minigpt export story --format gguf --out none");
    refuses(1, "bpe", "minigpt export story --format hf --out none");
    refuses(2, "--format gguf", "minigpt export story --format hf --quantize q8 --out none");
    refuses(2, "--format c", "minigpt export story --format minigpt --name x --out none");
    refuses(2, "a b", "minigpt export story --format c --name 'a b' --out none");
    refuses(2, "never replaced", "minigpt export story --format minigpt --out story --force");
    succeeds("test ! -e none");
}

static void quantize_says_when_it_cannot_shrink_a_model(void **state) {
    (void)state;
    const char *const calls[] = {
        "export sized --format minigpt --quantize q8 --out shrunk --force", "generate sized --quantize q4 --length 1",
        "train --data story.txt --from sized --quantize q8 --lora 2 --steps 1 --out shrunk --force"};
    for (int width = 24; width <= 32; width += 8) {
        succeeds("minigpt train --data story.txt " TINY " --embed %d --steps 1 --out sized --force", width);
        for (size_t i = 0; i < COUNT_OF(calls); i++)
            assert_int_equal(count_of(succeeds("minigpt %s", calls[i]).err, "stay as they are"), width == 24);
    }
}

static void lora_trains_on_quantized_weights(void **state) {
    (void)state;
    refuses(2, "--lora", "minigpt train --data story.txt --from story --quantize q8 --out light");
    succeeds("minigpt train --data story.txt --from story --quantize q8 --lora 2 --steps 5 --out light");
    succeeds("minigpt info light --tensors | grep 'qkv.weight.*Q8_0, frozen'");
    assert_int_equal(count_of(succeeds("minigpt train --data story.txt --resume --steps 8 --out light").out, "bigram"),
                     0);
    assert_contains(succeeds("minigpt train --data story.txt --resume --quantize q4 --steps 9 --out light").err,
                    "--quantize has no effect");
}

static int train_models(void **state) {
    if (shell_open(state) != 0) return -1;
    succeeds("minigpt train --data story.txt --out story --steps 100 " TINY);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(minigpt_keeps_the_weights_and_drops_the_training_state),
        cmocka_unit_test(q8_is_a_third_of_the_size_and_nearly_as_good),
        cmocka_unit_test(c_source_compiles_to_the_bytes_of_the_model_file),
        cmocka_unit_test(lora_is_merged),
        cmocka_unit_test(lora_trains_on_quantized_weights),
        cmocka_unit_test(a_hugging_face_folder_serves_wherever_a_model_does),
        cmocka_unit_test(eight_bits_of_a_four_bit_model_are_eight_and_said_to_gain_nothing),
        cmocka_unit_test(a_folder_loses_only_what_force_allows),
        cmocka_unit_test(a_model_with_a_nan_gives_no_result),
        cmocka_unit_test(a_byte_that_an_imported_vocabulary_lacks_is_shown),
        cmocka_unit_test(refusals_name_what_would_work_and_write_nothing),
        cmocka_unit_test(quantize_says_when_it_cannot_shrink_a_model),
    };
    return cmocka_run_group_tests(tests, train_models, shell_close);
}
